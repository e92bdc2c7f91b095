"""From files to tables to documents to tokens to a corpus."""
