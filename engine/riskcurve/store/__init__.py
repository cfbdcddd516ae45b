"""The result file: one HDF5 file that survives a crash at any moment."""
