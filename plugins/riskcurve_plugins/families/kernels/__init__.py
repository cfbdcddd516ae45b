"""Families whose fits are weighted sums of a kernel function: the Gaussian process and the SVM."""
