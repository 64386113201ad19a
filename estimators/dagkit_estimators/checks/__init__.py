"""Tests of what a graph claims about a table."""
