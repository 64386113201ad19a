"""A treatment that a cutoff assigns: regression discontinuity."""
