"""Sources of training sets."""
