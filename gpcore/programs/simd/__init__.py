"""SIMD code from plain NumPy-style functions."""
