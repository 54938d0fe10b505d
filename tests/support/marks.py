import pytest


def long(*values: str) -> list[object]:
    """The cases of a test that are left to `make test-long`."""
    return [pytest.param(value, marks=pytest.mark.long) for value in values]
