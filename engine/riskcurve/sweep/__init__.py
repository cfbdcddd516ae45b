"""Blocks of replicates, spread over workers and merged in order."""
