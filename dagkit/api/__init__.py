"""The public functions, and the display methods on what they return."""
