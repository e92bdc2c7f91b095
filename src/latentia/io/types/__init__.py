"""What a column holds. The one list of missing values, and the one reader of numbers and dates."""
