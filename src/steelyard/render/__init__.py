"""Private. Text, Markdown, CSV, JSON, plots and HTML from results."""
