"""Penalties on the coefficients."""

from riskcurve.plugin import API_VERSION, Quadratic


class Ridge(Quadratic):
    """The sum of the squared coefficients."""

    api_version = API_VERSION
