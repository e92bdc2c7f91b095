"""The ``standard`` tokenizer, with its rules for hyphens and for Korean."""
