"""Expressions, scaling and splits: what sources, schemes and families share."""
