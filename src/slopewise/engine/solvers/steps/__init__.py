"""What the methods share: their steps, the line search, and the solution that they return."""
