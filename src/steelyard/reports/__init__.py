"""Private. One module per task: which rows and findings make its report."""
