"""Time to an event, when some rows are still waiting for it as their follow-up ends."""
