"""Compilation, vector instructions and random numbers."""
