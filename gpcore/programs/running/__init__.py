"""Running programs on data."""
