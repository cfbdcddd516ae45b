"""Other ways to get riskcurve's numbers, written for speed.

A peer is `peer(source, rng, count)`. It returns (count, candidates) values for `count` replicates, under
their paths in a result. A fit is `fit(x, y, points)`, from a stack of (sets, rows, columns) inputs to
(sets, points, candidates) predictions. Classes are 0 and 1, so squared error is also the 0-1 loss.
"""
