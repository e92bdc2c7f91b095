"""Show a table or a chart as text, HTML, a data frame or a figure. Nothing here knows a model."""
