"""From a file or dataframe to a table of cells, to typed columns, to blocks."""
