from tests.support.metrics import samples


def test_the_queue_shows_while_no_worker_runs_and_only_to_an_admin(api, name):
    api.create(name)

    found = samples(api.get("/metrics").text)

    assert found["planeyard_queue_depth", "tenant"] >= 1
    assert found["planeyard_queue_age_seconds", "tenant"] > 0
    assert api.get("/metrics", headers={"Authorization": ""}).status_code == 401
    assert api.with_key("viewer", "default").get("/metrics").status_code == 403
