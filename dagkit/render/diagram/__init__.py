"""The parts of a drawing that the editor shares: how things look, where they stand, how edges run."""
