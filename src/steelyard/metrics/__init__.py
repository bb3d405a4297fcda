"""Private. The formulae, a module per family."""
