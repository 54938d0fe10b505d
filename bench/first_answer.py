"""Measures the time from `POST /tenants` to a first authenticated write, against Kubernetes' floor.

It does so warm and cold, each without a gateway and with one.
"""

import json
import os
import statistics
import sys
import time
from base64 import b64decode
from contextlib import nullcontext
from datetime import datetime
from typing import NamedTuple
from uuid import uuid4

import httpx

from bench.targets import at_most
from planeyard_core.models.base import Document
from planeyard_core.pki.identity import Identity, Keys, refresh_leaves
from planeyard_core.platform.database import utc_now
from planeyard_core.spec.merging.layers import current_defaults, effective_spec
from planeyard_sandbox import lifecycle
from planeyard_sandbox.gateway import register_gateway
from planeyard_worker.components.pod_template import render_pod_template
from planeyard_worker.components.registry import render_secrets, wanted_leaves
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.registry import new_admin, new_storage
from planeyard_worker.render.addresses import addresses_of
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.deployment import render_deployment
from planeyard_worker.render.secrets import Part
from planeyard_worker.render.service import render_service
from tests.support.sandbox.installation import Installation, throwaway_installation
from tests.support.servers.stores import access_to
from tests.support.waiting import until

RUNS = 10


class Run(NamedTuple):
    floor: float
    cold: float
    written: float
    warm: float
    gateway_cold: float
    gateway_warm: float


def shift(number: int) -> None:
    """Starts each run at another point of the kubelet's cycle, and spreads the runs evenly over it.

    The kubelet looks at its containers once a second, and probes in step with that. The wait for the last pod to go
    ends in step with it too, so every run would else meet the same point, which can be lucky or unlucky by a second.
    """
    time.sleep(number / RUNS)


def answers(client: httpx.Client) -> bool:
    try:
        return client.get("/api/v1/namespaces").is_success
    except httpx.TransportError:
        return False


def measure_floor(installation: Installation, number: int) -> float:
    """Times the same three containers, with their Secrets and etcd login made beforehand and one probe a second."""
    sandbox, kubectl, name = installation.sandbox, installation.kubectl, f"floor-{number}"
    access = access_to(installation.store("etcd").spec())
    spec = effective_spec(current_defaults(), {}, {"controlPlane": {"deployment": {"replicas": 1}}}, uuid4())
    blueprint = Blueprint(uuid4(), name, name, spec, {}, new_storage("etcd", access, name, name))
    address = str(sandbox.state.block[128 * 256 + 100 + number])
    addresses = addresses_of(spec, [address], None)
    identity = Identity.generate(utc_now())
    leaves = refresh_leaves({}, wanted_leaves(blueprint, addresses, identity), utc_now())
    secrets = render_secrets(blueprint, addresses, Keys(identity, leaves))
    deployment = render_deployment(blueprint, render_pod_template(blueprint, addresses, secrets, None))
    template = deployment["spec"]["template"]
    template["metadata"] = {"labels": blueprint.selector}
    for container in template["spec"]["containers"]:
        for probe in ("startupProbe", "livenessProbe"):
            container.pop(probe, None)

    def create(*manifests: Document) -> None:
        bare = [m | {"metadata": {"name": m["metadata"]["name"], "namespace": name}} for m in manifests]
        kubectl("create", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": bare}))

    store = new_admin(access)
    store.provision(TenantStorage(name, name))
    kubectl("create", "namespace", name)
    create(*secrets.values())
    kubeconfig = b64decode(secrets[Part.ADMIN_KUBECONFIG]["data"]["super-admin.conf"]).decode()
    with installation.client_with(kubeconfig) as client:
        create(render_service(blueprint, address), deployment)
        # The clock starts once kubectl is done, which can only make the floor lower.
        started = time.monotonic()
        # This does not use `until`, which backs off and so would raise the floor.
        while not answers(client):
            if time.monotonic() - started > 90:
                sys.exit("The bare control plane does not answer.")
            time.sleep(0.03)
        seconds = time.monotonic() - started
    kubectl("delete", "namespace", name)
    store.erase(TenantStorage(name, name))
    return seconds


def measure_planeyard(installation: Installation, name: str, *, warm: bool) -> float:
    """Times all that a portal does until the tenant has taken a first write."""
    api, started = installation.api, time.monotonic()
    tenant = api.create(name)
    if tenant["operation"]["state"] != "succeeded":
        api.succeed(tenant)
    with installation.client_with(api.credential(tenant)["kubeconfig"], impatient=False) as client:
        client.post("/api/v1/namespaces/default/configmaps", json={"metadata": {"name": "first"}}).raise_for_status()
    seconds = time.monotonic() - started
    if tenant["operation"]["warm"] != warm:
        sys.exit(f"{name} did not start as intended: {tenant['operation']}")
    return seconds


def seconds_to_deployment(installation: Installation, name: str, asked_at: datetime) -> float:
    written = next(
        write
        for write in installation.writes_to_cluster()
        if (write["objectRef"]["resource"], write["objectRef"].get("name")) == ("deployments", name)
    )
    return (datetime.fromisoformat(written["stageTimestamp"]) - asked_at).total_seconds()


def clear(installation: Installation) -> None:
    """Erases every control plane, so that each measurement starts on a quiet machine."""
    installation.keep_warm(0)
    installation.erase(installation.api.tenants())
    until(lambda: not installation.sql("SELECT 1 FROM control_planes WHERE erased_at IS NULL"), "all is erased")


def cold_and_warm(installation: Installation, name: str, number: int) -> tuple[float, float, float]:
    """Returns the seconds of a cold start, of its part until the Deployment is written, and of a warm start."""
    shift(number)
    asked_at = utc_now()
    cold = measure_planeyard(installation, f"cold-{name}", warm=False)
    written = seconds_to_deployment(installation, f"cold-{name}", asked_at)
    clear(installation)
    # The pool stays on, so that the measurement shares the machine with the refill.
    installation.keep_warm(1)
    warm = measure_planeyard(installation, f"warm-{name}", warm=True)
    clear(installation)
    return cold, written, warm


def one_run(installation: Installation, number: int) -> Run:
    shift(number)
    floor = measure_floor(installation, number)
    installation.set_cluster(gateway=None)
    plain = cold_and_warm(installation, f"plain-{number}", number)
    register_gateway(installation.sandbox)
    cold, _, warm = cold_and_warm(installation, f"gateway-{number}", number)
    return Run(floor, *plain, cold, warm)


def show(title: object, run: Run) -> None:
    print(f"{title:>6}", *(f"{seconds:12.3f}" for seconds in run), flush=True)


def main() -> None:
    runs = []
    with throwaway_installation("bench") as installation:
        lifecycle.add_gateway(installation.sandbox, nullcontext)
        print(f"{os.cpu_count()} cores\n   run", *(f"{name:>12}" for name in Run._fields))
        for number in range(1, RUNS + 1):
            runs.append(one_run(installation, number))
            show(number, runs[-1])

    columns = list(zip(*runs, strict=True))
    median, slowest = Run._make(map(statistics.median, columns)), Run._make(map(max, columns))
    show("median", median)
    met = [
        at_most("warm, against the floor", median.warm / median.floor, 0.1),
        at_most("the slowest warm, against the floor", slowest.warm / median.floor, 0.2),
        at_most("cold, against the floor", median.cold / median.floor, 1.15),
        at_most("seconds until the Deployment is written", median.written, 0.5),
        at_most("cold behind the gateway, against cold", median.gateway_cold / median.cold, 1.1),
        at_most("warm behind the gateway, against the floor", median.gateway_warm / median.floor, 0.1),
        at_most("the slowest of those, against the floor", slowest.gateway_warm / median.floor, 0.2),
    ]
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
