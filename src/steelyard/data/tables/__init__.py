"""Private. Columns of predictions from CSV, Parquet, Arrow, JSON and xlsx files."""
