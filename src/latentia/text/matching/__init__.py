"""Find which row of a table, or which value of a Series, belongs to which document."""
