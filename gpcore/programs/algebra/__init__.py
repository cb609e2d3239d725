"""Rewrites of formulas."""
