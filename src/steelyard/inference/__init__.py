"""Private. Resampling, intervals and paired tests. Knows no metric by name."""
