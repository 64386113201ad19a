"""A plan and a sample in, an analysis out."""
