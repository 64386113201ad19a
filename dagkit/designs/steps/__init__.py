"""Several treatments, given in steps or together."""
