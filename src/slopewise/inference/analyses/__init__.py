"""What an analyst asks of a fitted model."""
