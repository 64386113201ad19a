"""Each row's effect, and the policies that follow from it."""
