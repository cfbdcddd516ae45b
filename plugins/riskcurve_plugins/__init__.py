"""The built-in plugins. They reach the engine through `riskcurve.plugin` alone."""
