from contextlib import closing

import pytest

from tests.support.clients.dashboard import Dashboard


@pytest.fixture
def admin(server):
    with closing(Dashboard(server.url, server.token)) as dashboard:
        yield dashboard


@pytest.fixture
def customer(server, member):
    with closing(Dashboard(server.url, member.token)) as dashboard:
        yield dashboard
