"""Private. From influence and resamples to intervals and tests. Knows no metric by name."""
