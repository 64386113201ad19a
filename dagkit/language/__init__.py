"""Graphs as text: every format in and out."""
