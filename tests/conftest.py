import random
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings

from planeyard_core.garbage import tune_collector
from tests.support.servers.postgres import running_postgres

UNTIMED = {"deadline": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("seeded", derandomize=True, max_examples=60, database=None, **UNTIMED)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--order", type=int, default=0, help="a seed that shuffles the files, and the tests in each file")


def pytest_collection_modifyitems(config, items):
    """The tests of a file stay together, since they share its fixtures."""
    if seed := config.getoption("order"):
        items.sort(
            key=lambda item: [random.Random(f"{seed}{part}").random() for part in (item.location[0], item.nodeid)]
        )


def pytest_collection_finish():
    """By now Planeyard is imported, and the collector would spend a fifth of this process's time on its modules."""
    tune_collector()


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def name():
    return f"t-{uuid4().hex[:12]}"
