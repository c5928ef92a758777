"""From a file or dataframe to a table of cells, and on to typed columns."""
