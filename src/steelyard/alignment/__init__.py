"""Private. Edit distance, and the alignments that reach it."""
