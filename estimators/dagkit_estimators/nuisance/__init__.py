"""Models of the outcome and of the propensity score."""
