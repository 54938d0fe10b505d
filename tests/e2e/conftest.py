"""These tests drive the whole sandbox. Two cores carry about five control planes, so each cleans up."""

import json
from functools import partial
from pathlib import Path
from uuid import uuid4

import pytest

from planeyard_core.models.merge import merge
from planeyard_sandbox.go_programs import go
from tests.support.waiting import until

GATEWAY_API = "sigs.k8s.io/gateway-api@v1.5.0"


def delete_all(api, tenants, *, wholly=True):
    """Unless `wholly`, the next test starts while the cluster is still taking its seconds over the namespaces."""

    def is_emptied(tenant):
        return api.outcome(tenant, 0)["stage"] in ("RemovingNamespace", "Done")

    for response in [api.delete(f"/tenants/{tenant['id']}") for tenant in tenants]:
        if response.status_code != 404:
            until(partial(is_emptied, response.json()), "its pods and its data are gone")
            if wholly:
                api.succeed(response.json())


@pytest.fixture
def api(installation):
    return installation.api


@pytest.fixture(scope="module")
def tenant(installation):
    """Ready, and shared by a module. A test leaves it Ready."""
    made = installation.api.settle(installation.api.create("acme"))
    yield made
    delete_all(installation.api, [made])


@pytest.fixture(scope="module")
def admin(installation, tenant):
    return installation.inside(tenant)


@pytest.fixture
def new_name(installation, api):
    """Names for tenants that are deleted after the test."""
    prefix = f"t{uuid4().hex[:6]}"
    yield lambda suffix="a": f"{prefix}-{suffix}"
    delete_all(api, [tenant for tenant in api.tenants() if tenant["name"].startswith(prefix)], wholly=False)
    installation.forget_own_stores()


@pytest.fixture
def own_store(installation, api, new_name):
    """Registers a server once more, with other settings."""
    names = []

    def register(server, **changes):
        installation.keep_placement_on_etcd()
        names.append(new_name(f"store-{len(names)}"))
        api.add_datastore(names[-1], merge(installation.store(server).spec(), changes))
        assert api.datastore(names[-1])["status"]["ready"], api.datastore(names[-1])["status"]
        return names[-1]

    return register


@pytest.fixture
def gateway_crds(installation):
    """The files of the real ones, which are published inside a Go module."""
    module = json.loads(go(installation.programs, installation.scratch, "mod", "download", "-json", GATEWAY_API))
    folder = Path(module["Dir"], "config/crd/standard")
    return [folder / f"gateway.networking.k8s.io_{plural}.yaml" for plural in ("gateways", "tlsroutes")]
