"""What a user should know of the columns before any fit."""
