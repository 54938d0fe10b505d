import pytest
from hypothesis import settings

from tests.support.installation import throwaway_installation

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def installation():
    """Started by the first test that asks for it, so the unit tests need neither root nor servers."""
    with throwaway_installation("test") as started:
        yield started
