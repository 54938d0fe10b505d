from contextlib import closing

import pytest

from tests.db.dashboard.world import make_world
from tests.support.clients.dashboard import Dashboard
from tests.support.clients.rest import Rest


@pytest.fixture
def admin(server):
    with closing(Dashboard(server.url, server.token)) as dashboard:
        yield dashboard


@pytest.fixture
def customer(server, member):
    with closing(Dashboard(server.url, member.token)) as dashboard:
        yield dashboard


@pytest.fixture(scope="module")
def world(server):
    with Rest(server.url, server.token) as api:
        return make_world(server, api)
