"""A result shown, edited and taken elsewhere."""
