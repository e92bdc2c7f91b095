"""Find documents, and show them with their topics."""
