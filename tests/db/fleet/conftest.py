"""These tests change the installation's clusters, so each has a database of its own."""

from functools import partial

import pytest

from tests.support.clients.rest import Rest
from tests.support.servers.api_thread import api_thread
from tests.support.servers.registered import register_cluster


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
