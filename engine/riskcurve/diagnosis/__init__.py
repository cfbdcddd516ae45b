"""From a table and its target to a study, a result and four answers."""
