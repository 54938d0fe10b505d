from tests.support.clients.metrics import samples


def test_the_queue_shows_while_no_worker_runs_and_only_to_an_admin(api, name):
    api.create(name)

    found = samples(api.get("/metrics").text)

    assert found["planeyard_queue_depth", "tenant"] >= 1
    assert found["planeyard_queue_age_seconds", "tenant"] > 0
    assert api.get("/metrics", headers={"Authorization": ""}).status_code == 401
    assert api.with_key("viewer", "default").get("/metrics").status_code == 403


def test_a_backup_is_overdue_an_hour_after_its_time_and_a_stores_room_shows(server, api, name):
    tenant = server.store.pass_for_ready(api.create(name, backupSchedule={"intervalSeconds": 3600}))
    server.store.sql("UPDATE datastores SET used_bytes = 30, limit_bytes = 100 WHERE name = 'etcd'")

    def overdue_after(minutes):
        server.store.sql("UPDATE control_planes SET first_ready_at = now() - :minutes * interval '1m'", minutes=minutes)
        return samples(api.get("/metrics").text)["planeyard_backups_overdue",]

    assert [overdue_after(119), overdue_after(121)] == [0, 1]
    server.store.pass_for_taken(api.act(tenant, "backups"), tenant)
    assert overdue_after(121) == 0
    found = samples(api.get("/metrics").text)
    assert [found[f"planeyard_datastore_{kind}_bytes", "etcd"] for kind in ("used", "limit")] == [30, 100]
