"""What a finished report holds: numbers by key, findings and layout. Nothing here reads rows."""
