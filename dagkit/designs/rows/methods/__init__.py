"""One file for each method on rows. `dagkit.designs.registry` lists them.

`--help` reads these files, so each imports its numerical code only inside its functions.
"""
