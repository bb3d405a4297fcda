"""Private. What formulae read: confusion counts, operating points, sums and edit counts."""
