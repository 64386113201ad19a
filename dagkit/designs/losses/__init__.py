"""Rows with missing values, for the designs that have a row for each person."""
