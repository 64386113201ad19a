"""Results for people: terminal text, drawings, plots and the report."""
