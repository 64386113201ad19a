"""Blocks of rows, design matrices, least squares, GLMs and the sandwich variance."""
