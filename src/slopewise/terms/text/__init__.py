"""Text: from cells to words, to bags of tokens, to a vocabulary, to a term."""
