"""Per-item scores from tables and from the logs of evaluation harnesses."""
