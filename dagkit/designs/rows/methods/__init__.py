"""One file for each method on independent rows. `dagkit.designs.registry` lists them."""
