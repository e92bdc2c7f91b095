"""One HTML file about a model, which works offline."""
