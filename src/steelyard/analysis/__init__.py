"""Plans, and the one evaluator that works any of them out: breakdowns, comparisons and checks."""
