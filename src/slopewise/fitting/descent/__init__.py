"""The course's gradient descent."""
