"""Each module here is a command, with a function of the same name.

All of them are imported at every start, so each imports its task inside its function.
"""
