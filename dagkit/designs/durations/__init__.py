"""An outcome that is the time to an event. Once censoring is undone, the methods for rows do the rest."""
