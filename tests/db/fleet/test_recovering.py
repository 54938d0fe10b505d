"""Where a recovered tenant goes, and what becomes of its endpoint."""

import pytest

from planeyard_core.backups.recovery import recovery_settings
from planeyard_core.control_planes.repository import get_control_plane
from tests.support.clients.rest import expect, faults
from tests.support.servers.registered import cluster_gateway


@pytest.fixture
def recover(api, store, add_cluster, serving):
    """Recovers a tenant that was backed up and erased on the cluster `fra`."""
    expect(api.patch("/clusters/local", json={"gateway": cluster_gateway("local.example.test")}), 200)
    add_cluster("fra", region="eu", gateway=cluster_gateway("fra.example.test"))
    tenant = serving("acme", cluster="fra")
    with store.database.transaction() as session:
        particulars = recovery_settings(get_control_plane(session, tenant["id"]).owner)
    backup = expect(api.post(f"/tenants/{tenant['id']}/backups"), 202)
    store.pass_for_taken(backup, tenant, particulars=particulars, plan_files={}, cluster="fra", region="eu")
    store.pass_for_deleted(api.remove(tenant), erased=True)
    return lambda **fields: api.post(f"/backups/{backup['id']}/recover", json=fields)


def place_of(answer):
    tenant = expect(answer, 202)
    hostname = tenant["effectiveSpec"]["controlPlane"]["gateway"]["hostname"]
    return tenant["cluster"], hostname.split(".")[1], bool(tenant["operation"]["warnings"])


def put_row_on_first_cluster(store):
    store.sql("UPDATE control_planes SET cluster_id = (SELECT id FROM clusters WHERE name = 'local')")


def test_one_that_was_relocated_since_its_backup_is_exposed_as_its_last_cluster_does_it(store, recover):
    put_row_on_first_cluster(store)

    assert place_of(recover()) == ("local", "local", True)


def test_an_imported_one_goes_to_the_cluster_that_its_backup_names(store, recover):
    put_row_on_first_cluster(store)
    store.sql("DELETE FROM operations WHERE generation IS NOT NULL")
    store.sql("UPDATE tenants SET generation = 0")

    assert place_of(recover(project="default")) == ("fra", "fra", False)


def test_it_leaves_its_region_only_if_asked_and_keeps_a_hostname_that_is_served(api, add_cluster, recover):
    assert api.delete("/clusters/fra").is_success
    assert "region 'eu'" in faults(recover())["cluster"]

    add_cluster("ams", region="eu", gateway=cluster_gateway("ams.example.test", otherDomains=["fra.example.test"]))

    assert place_of(recover()) == ("ams", "fra", False)
