"""Validation schemes."""
