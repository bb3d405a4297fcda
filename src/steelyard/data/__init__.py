"""Private. Tables and transcripts from files."""
