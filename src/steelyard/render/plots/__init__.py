"""Drawing on Matplotlib axes. Nothing here imports Matplotlib until it draws."""
