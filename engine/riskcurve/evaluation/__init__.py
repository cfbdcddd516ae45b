"""From a block of replicates to running statistics."""
