"""A first draft of a graph, from a table and from what the user already knows."""
