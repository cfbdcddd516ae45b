"""Figures of a result. Importing any module here imports Matplotlib."""
