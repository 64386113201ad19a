"""What an analysis returns: frozen, typed values."""
