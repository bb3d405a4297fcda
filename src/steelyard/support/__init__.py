"""Private. Errors, limits, threads and display helpers that every layer may use."""
