"""Co-occurrence counts, from text, a matrix, a data frame or a file."""
