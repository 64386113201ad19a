"""Regression discontinuity: local polynomials on each side of a cutoff."""
