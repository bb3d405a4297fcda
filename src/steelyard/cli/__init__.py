"""Private. The command line: options in, exit status out."""

from steelyard.cli.app import main

__all__ = ["main"]
