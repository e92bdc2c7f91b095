"""Read a file of values: triples, a wide table with blanks, or Matrix Market."""
