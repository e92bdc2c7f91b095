"""Write tables in the format that a name promises."""
