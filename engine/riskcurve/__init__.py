"""A simulation engine for model selection."""
