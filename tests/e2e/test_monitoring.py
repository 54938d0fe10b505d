import json
import re
from pathlib import Path

import httpx

from tests.support.clients.grpc_client import Rpc
from tests.support.clients.metrics import samples
from tests.support.packaging.helm import CHART


def lines_of(log, request_id):
    lines = log.read_text().splitlines()
    return [json.loads(line) for line in lines if f'"request_id": "{request_id}"' in line]


def test_a_request_is_followed_in_the_logs_and_counted_in_the_metrics(own, name):
    api = own.api
    api.make("webhooks", name="counted", url="https://a.example.test", paused=True)
    answer = api.post("/tenants", json={"name": name}, headers={"X-Request-Id": f"order:{name}"})
    tenant = api.settle(answer.json())
    rpc = Rpc(own.server.grpc_address, api.token)
    rpc.metadata += (("x-request-id", f"call:{name}"),)
    api.succeed(rpc("SleepTenant", id=tenant["id"])["tenant"])

    assert answer.headers["x-request-id"] == f"order:{name}"
    assert re.fullmatch("[0-9a-f]{32}", api.get("/nothing", headers={"X-Request-Id": 'a"b'}).headers["x-request-id"])
    for request_id, route, phase in (
        (f"order:{name}", "POST /tenants", "Ready"),
        (f"call:{name}", "SleepTenant", "Sleeping"),
    ):
        assert [line["route"] for line in lines_of(own.server.log, request_id)] == [route]
        assert phase in [line.get("phase") for line in lines_of(own.worker.log, request_id)]

    text = api.get("/metrics").text + httpx.get(f"http://127.0.0.1:{own.metrics_port}/metrics", trust_env=False).text
    found = samples(text)
    assert found["planeyard_requests_total", "http", "POST /tenants", "202"] >= 1
    assert found["planeyard_requests_total", "http", "GET /tenants/{id}", "200"] >= 1
    assert found["planeyard_requests_total", "grpc", "SleepTenant", "200"] >= 1
    assert (found["planeyard_tenants", "Sleeping"] >= 1, found["planeyard_datastore_ready", "etcd"]) == (True, 1)
    assert (found["planeyard_time_to_ready_seconds_count",], found["planeyard_passes_total", "ready"] >= 1) == (1, True)
    assert name not in text
    documents = (CHART / "files/alerts.yaml", Path(__file__).parents[2] / "docs/operating/monitoring.md")
    named = {metric for file in documents for metric in re.findall(r"planeyard_\w+", file.read_text())}
    assert {metric for metric in named if not any(key[0].startswith(metric) for key in found)} == set()
