"""Parallel work: threads for kernels, and processes or a cluster for Python."""
