"""Estimators of effects, and their diagnostics."""
