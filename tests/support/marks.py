import pytest


def further(*values: str) -> list[object]:
    """Cases on further servers and versions, which belong to the release tier."""
    return [pytest.param(value, marks=pytest.mark.release) for value in values]
