"""From files and tables to the texts, ids and columns of documents."""
