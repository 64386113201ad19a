"""One file for each method on independent rows. `dagkit.analysis.table` lists them."""
