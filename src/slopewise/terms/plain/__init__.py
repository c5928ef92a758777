"""Terms that are straight in the columns: numbers, levels, words and their products."""
