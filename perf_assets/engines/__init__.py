"""Each engine speaks to one outside system."""
