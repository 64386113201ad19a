"""Counterfactuals for campaigns: from untreated units, or from an untreated past."""
