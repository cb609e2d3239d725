"""Fitting: objectives, losses, readouts and constants."""
