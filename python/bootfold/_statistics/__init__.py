"""Built-in statistics as expressions, and how they are bound to data."""
