"""These tests change the installation's clusters, so each has a database of its own."""

from datetime import UTC, datetime
from functools import partial

import pytest

from tests.support.clients.rest import Rest, expect
from tests.support.servers.api_thread import api_thread
from tests.support.servers.clock import standing_clock
from tests.support.servers.registered import register_cluster
from tests.support.servers.rollouts import NEW, OLD, Fleet
from tests.support.servers.worker import worker_without_cluster
from tests.support.specs import version


@pytest.fixture
def api(store):
    with api_thread(store) as url, Rest(url, store.key) as client:
        yield client


@pytest.fixture
def add_cluster(api, store):
    return partial(register_cluster, api, store)


@pytest.fixture
def serving(api, store):
    """Makes a tenant, as a worker would leave it once it serves."""

    def make(name, **fields):
        tenant = api.create(name, **fields)
        route = tenant["effectiveSpec"]["controlPlane"].get("gateway")
        endpoint = f"https://{route['hostname'].partition(':')[0]}:443" if route else "https://10.96.0.7:6443"
        store.sql(
            "UPDATE control_planes SET endpoint = :at, storage_ready_at = now() WHERE id = :id",
            at=endpoint,
            id=tenant["id"],
        )
        store.pass_for_changed(tenant)
        return api.read(tenant)

    return make


@pytest.fixture
def clock(store):
    with standing_clock(store, datetime(2027, 3, 24, 12, tzinfo=UTC)) as standing:
        yield standing


@pytest.fixture
def fleet(store, clock, api):
    assert store.key
    store.sql("UPDATE api_keys SET requests_per_minute = 1000000")
    expect(api.patch("/plans/standard", json={"spec": version(OLD)}), 200)
    api.make("versions", name=NEW)
    with worker_without_cluster(store) as runner:
        yield Fleet(store, api, runner)
