from planeyard_core.control_planes.creation import admit, copy_plan, new_control_plane
from planeyard_core.control_planes.repository import schedule_passes
from planeyard_core.pki.identity import Identity
from planeyard_core.platform import work
from planeyard_core.tenants.creation import default_plan


def test_a_control_plane_runs_is_repaired_and_goes_without_any_tenant(installation, api, until, clock):
    cursor, vault = api.newest_cursor(), installation.vault
    with installation.database.transaction() as session:
        plan = default_plan(session)
        plane = new_control_plane(session, "nobodys", plan)
        copy_plan(plane, plan, vault)
        admit(session, vault, plane, plan, Identity.generate(clock.now))
        schedule_passes(session, plane)
        work.mark_due(session, [plane.id])
    beside = installation.within(plane.namespace)

    def has(condition):
        return installation.sql(f"SELECT 1 FROM control_planes WHERE {condition}")

    until(lambda: has("phase = 'Ready'"), "it is Ready")
    clock.move(minutes=2)
    until(lambda: has("storage_bytes > 0 AND inside_fingerprint IS NOT NULL"), "it is measured and patrolled")
    beside("delete", "secret/nobodys-ca")
    until(lambda: beside.works("get", "secret/nobodys-ca"), "it is repaired")
    assert (api.tenants(), api.events(cursor=cursor), installation.sql("SELECT 1 FROM usage_spans")) == ([], [], [])
    assert api.datastore("etcd")["status"]["tenants"] == 1

    installation.sql("UPDATE control_planes SET phase = 'Deleting'")
    installation.make_passes({"id": str(plane.id)}, 1)
    until(lambda: has("erased_at IS NOT NULL"), "it is erased")
    assert not beside.works("get", "namespace", plane.namespace)
    assert plane.storage_user not in installation.etcd("user", "list")
    assert (api.datastore("etcd")["status"]["tenants"], installation.sql("SELECT 1 FROM pod_templates")) == (0, [])
