"""What goes to disk: model files, checkpoints and temporary arrays."""
