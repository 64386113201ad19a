"""The immutable graph, the question asked of it, and d-separation."""
