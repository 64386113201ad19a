"""The editor: a local web page that draws, and a server that asks the rest of dagkit."""
