"""Fully connected networks, trained by backpropagation."""

from riskcurve_plugins.families.neural_network.family import NeuralNetwork

__all__ = ["NeuralNetwork"]
