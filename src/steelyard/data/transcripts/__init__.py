"""Private. References and hypotheses from transcript files."""
