"""The kinds of edit, and what they cost."""

MATCH, SUBSTITUTION, DELETION, INSERTION = range(4)

# The cost of a substitution, and of a gap: an insertion or a deletion.
COSTS = {"unit": (1, 1), "nist": (4, 3)}
