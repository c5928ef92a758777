"""From the user's files, frames and arrays to training data."""
