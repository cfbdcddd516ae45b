"""Penalties, stopping rules and row transformations."""
