"""From files and archives to tables, and back. It knows nothing of words."""
