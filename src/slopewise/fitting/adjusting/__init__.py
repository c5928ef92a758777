"""What changes the rows or the terms around a fit: gaps, nested or redundant levels, and bounds."""
