"""R's formulas, read against a table's columns."""
