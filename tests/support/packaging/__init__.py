"""Planeyard as users install it: the chart, the image and the package."""
