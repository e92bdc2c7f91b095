"""The commands other than ``fit``, a module for each."""
