"""Prevalence and effects as coders would have found them, from a sample and a model's guesses."""
