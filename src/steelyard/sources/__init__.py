"""Private. Rows in memory, on disk and on Dask, behind one small interface. Knows no metric."""
