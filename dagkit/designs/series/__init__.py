"""Campaigns over time, measured against untreated units or an untreated past."""
