import pytest

from tests.support.sandbox.installation import throwaway_installation


@pytest.fixture(scope="module")
def installation():
    """These tests change a cluster for good, or leave much behind, so each file has its own sandbox."""
    with throwaway_installation("release") as started:
        yield started


@pytest.fixture
def api(installation):
    return installation.api
