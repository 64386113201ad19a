"""Tables in, and their columns bound to the nodes of a graph."""
