"""One module for each task. It reads its arguments and returns a plan."""
