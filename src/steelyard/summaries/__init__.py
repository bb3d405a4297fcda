"""Private. What formulae read, and how each model's rows add up to it. Knows no metric."""
