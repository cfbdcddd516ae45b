"""From a study file to validated cells and candidates."""
