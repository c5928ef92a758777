"""The curvature of an objective: dense, with large categories eliminated, or by products."""
