"""Find formulas in data."""

from gpcore.programs.jit import inner_kernel, kernel

__all__ = ["inner_kernel", "kernel"]
