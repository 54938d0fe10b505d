import pytest

from tests.support.installation import throwaway_installation


@pytest.fixture(scope="module")
def installation():
    """These tests change a cluster for good, so each file has a sandbox of its own."""
    with throwaway_installation("production") as started:
        yield started
