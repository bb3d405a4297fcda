"""Slices: rows on which a model does badly, found on half of the rows and tested on the others."""
