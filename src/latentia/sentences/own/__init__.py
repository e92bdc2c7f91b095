"""A user's own model, adapted so that it is scored, audited and coded as any other is."""
