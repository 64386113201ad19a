"""Units followed over time: difference in differences, and the choice among the methods for such a table."""
