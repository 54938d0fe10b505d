import re

import pytest
from hypothesis import HealthCheck, settings

from tests.support.installation import throwaway_installation

UNTIMED = {"deadline": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("seeded", derandomize=True, max_examples=60, database=None, **UNTIMED)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def installation():
    """Started by the first test that asks for it, so the unit tests need neither root nor servers."""
    with throwaway_installation("test") as started:
        yield started


def pytest_collection_modifyitems(items):
    """First what needs none of the Go programs that are still compiling. Last the short files, so no process idles."""
    order = ("integration/(api|c|d)", "e2e/test_[a-d]", "production", "e2e", "integration", "")
    items.sort(key=lambda item: next(n for n, start in enumerate(order) if re.match(f"tests/{start}", item.nodeid)))
