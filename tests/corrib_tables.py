"""Corrib's second table: the same 28, 7 and 5, with a slot that is not balanced over the bands."""

from dagkit.simulation.examples.corrib import Cell

UNBALANCED = (
    Cell(2, 0, 1, 1, 400, 5_600),
    Cell(2, 0, 1, 0, 1_300, 7_800),
    Cell(2, 0, 0, 0, 2_300, 28_200),
    Cell(3, 1, 1, 1, 1_200, 36_000),
    Cell(3, 1, 1, 0, 300, 5_400),
    Cell(3, 1, 0, 0, 1_500, 37_800),
    Cell(7, 1, 1, 1, 1_800, 100_200),
    Cell(7, 1, 0, 1, 600, 43_800),
    Cell(7, 1, 0, 0, 600, 31_200),
)
