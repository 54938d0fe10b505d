"""These tests drive the whole sandbox. Two cores carry about five control planes, so each cleans up."""

from uuid import uuid4

import pytest


def delete_all(api, tenants):
    for response in [api.delete(f"/tenants/{tenant['id']}") for tenant in tenants]:
        if response.status_code != 404:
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
def new_name(api):
    """Names for tenants that are deleted after the test."""
    prefix = f"t{uuid4().hex[:6]}"
    yield lambda suffix="a": f"{prefix}-{suffix}"
    delete_all(api, [tenant for tenant in api.tenants() if tenant["name"].startswith(prefix)])
