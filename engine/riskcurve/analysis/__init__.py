"""What a result file says."""
