"""Whether topics measure what people read in the documents."""
