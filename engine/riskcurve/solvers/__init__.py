"""Compiled solvers for models that are linear in their coefficients."""
