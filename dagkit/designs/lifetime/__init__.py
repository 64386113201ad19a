"""Customer lifetime value, when marketing was aimed at the best customers."""
