"""What the rows stand for: their weights, and which of them are related."""
