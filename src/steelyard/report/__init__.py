"""The finished report: selectors, gates, changes since a stored one, and loading its JSON."""
