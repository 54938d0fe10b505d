import json
import re
import signal
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from planeyard_sandbox.lifecycle import free_port
from tests.support.grpc_client import Rpc
from tests.support.helm import CHART
from tests.support.specs import deployment
from tests.support.waiting import until


def samples(text):
    families = text_string_to_metric_families(text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def lines_of(installation, process, request_id):
    lines = installation.sandbox.log_file(process).read_text().splitlines()
    return [json.loads(line) for line in lines if f'"request_id": "{request_id}"' in line]


@pytest.fixture
def worker_port(installation):
    with installation.restarted_with("worker", PLANEYARD_METRICS_PORT=str(port := free_port())):
        yield port


def test_a_request_is_followed_in_the_logs_and_counted_in_the_metrics(installation, api, worker_port, new_name):
    hook, name = api.make("webhooks", name="counted", url="https://a.example.test", paused=True), new_name()
    answer = api.post("/tenants", json={"name": name}, headers={"X-Request-Id": f"order:{name}"})
    tenant = api.settle(answer.json())
    rpc = Rpc(installation.sandbox.grpc_address, api.token)
    rpc.metadata += (("x-request-id", f"call:{name}"),)
    api.succeed(rpc("SleepTenant", id=tenant["id"])["tenant"])

    assert answer.headers["x-request-id"] == f"order:{name}"
    assert re.fullmatch("[0-9a-f]{32}", api.get("/nothing", headers={"X-Request-Id": 'a"b'}).headers["x-request-id"])
    for request_id, route, phase in (
        (f"order:{name}", "POST /tenants", "Ready"),
        (f"call:{name}", "SleepTenant", "Sleeping"),
    ):
        assert [line["route"] for line in lines_of(installation, "api", request_id)] == [route]
        assert phase in [line.get("phase") for line in lines_of(installation, "worker", request_id)]

    text = api.get("/metrics").text + httpx.get(f"http://127.0.0.1:{worker_port}/metrics", trust_env=False).text
    api.delete(f"/webhooks/{hook['id']}")
    found = samples(text)
    assert found["planeyard_requests_total", "http", "POST /tenants", "202"] >= 1
    assert found["planeyard_requests_total", "http", "GET /tenants/{id}", "200"] >= 1
    assert found["planeyard_requests_total", "grpc", "SleepTenant", "200"] >= 1
    assert (found["planeyard_tenants", "Sleeping"] >= 1, found["planeyard_datastore_ready", "etcd"]) == (True, 1)
    assert (found["planeyard_time_to_ready_seconds_count",], found["planeyard_passes_total", "ready"] >= 1) == (1, True)
    assert name not in text
    documents = (CHART / "files/alerts.yaml", Path(__file__).parents[2] / "docs/monitoring.md")
    named = {metric for file in documents for metric in re.findall(r"planeyard_\w+", file.read_text())}
    assert {metric for metric in named if not any(key[0].startswith(metric) for key in found)} == set()


def test_the_queue_shows_while_no_worker_runs_and_only_to_an_admin(installation, api, new_name):
    with installation.stopped("worker"):
        api.create(new_name(), spec=deployment(replicas=0))
        found = samples(api.get("/metrics").text)

    assert (found["planeyard_queue_depth", "tenant"] >= 1, found["planeyard_queue_age_seconds", "tenant"] > 0) == (
        True,
        True,
    )
    assert api.get("/metrics", headers={"Authorization": ""}).status_code == 401
    assert api.with_key("viewer", "default").get("/metrics").status_code == 403


def test_a_worker_that_is_told_to_stop_finishes_its_pass(installation, api, new_name):
    tenant = api.settle(api.create(new_name(), spec=deployment(replicas=0)))
    held = "SELECT 1 FROM work WHERE subject_id = %s AND lease_until IS NOT NULL"
    pid = installation.control.pid("worker")

    installation.control.send("kube-apiserver", signal.SIGSTOP)
    try:
        api.change(tenant, spec=deployment(nodeSelector={"a": "b"}))
        until(lambda: installation.sql(held, tenant["id"]), "the pass waits for the cluster")
        installation.control.send("worker", signal.SIGTERM)
    finally:
        installation.control.send("kube-apiserver", signal.SIGCONT)
    with installation.stopped("dispatcher"):
        until(lambda: installation.control.pid("worker") != pid, "the worker has ended")
        assert installation.sql(held, tenant["id"]) == []
    installation.start("worker")
