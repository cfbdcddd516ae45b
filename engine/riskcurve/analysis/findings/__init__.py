"""Conclusions drawn from a result."""
