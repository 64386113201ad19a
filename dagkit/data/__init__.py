"""A table's columns bound to the nodes of a graph."""
