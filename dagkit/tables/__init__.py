"""Files and frames to typed columns. All that knows how values are spelt is here."""
