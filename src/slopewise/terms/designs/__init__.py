"""A design lays out the terms as the columns of the model matrix."""
