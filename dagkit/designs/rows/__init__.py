"""The design for a table with one row for each customer, patient or other unit."""
