"""Private. Samples whose rows stay in chunks, on disk or on a cluster, and are read in passes."""
