"""Private. Anything array-like to checked arrays."""
