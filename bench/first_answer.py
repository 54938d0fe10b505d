"""Measures the time from `POST /tenants` to a first authenticated answer, against the floor that Kubernetes sets."""

import json
import os
import statistics
import sys
import time
from base64 import b64decode
from datetime import datetime
from uuid import uuid4

import httpx

from planeyard_core.models.base import Document
from planeyard_core.pki.identity import Identity, Keys, refresh_leaves
from planeyard_core.platform.database import utc_now
from planeyard_core.spec.merging.layers import current_defaults, effective_spec
from planeyard_worker.components.pod_template import render_pod_template
from planeyard_worker.components.registry import render_secrets, wanted_leaves
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.registry import new_admin, new_storage
from planeyard_worker.kube.connect import management_client
from planeyard_worker.render.addresses import addresses_of
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.deployment import render_deployment
from planeyard_worker.render.secrets import Part
from planeyard_worker.render.service import render_service
from tests.support.sandbox.installation import Installation, throwaway_installation
from tests.support.servers.stores import access_to

RUNS = 5
MAX_RATIO = 1.25
MAX_SECONDS_TO_DEPLOYMENT = 0.5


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

    store = new_admin(access, management_client(sandbox.kubeconfig, 1))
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


def measure_planeyard(installation: Installation, number: int) -> tuple[float, float]:
    """Returns the seconds until the first answer, and until the Deployment was written."""
    api, asked_at, started = installation.api, utc_now(), time.monotonic()
    tenant = api.create(f"bench-{number}")
    api.succeed(tenant)
    with installation.client_with(api.credential(tenant)["kubeconfig"]) as client:
        client.get("/api/v1/namespaces").raise_for_status()
    seconds = time.monotonic() - started
    written = next(
        write
        for write in installation.writes_to_cluster()
        if (write["objectRef"]["resource"], write["objectRef"].get("name")) == ("deployments", tenant["name"])
    )
    api.succeed(api.erase(tenant))
    return seconds, (datetime.fromisoformat(written["stageTimestamp"]) - asked_at).total_seconds()


def main() -> None:
    rows = []
    with throwaway_installation("bench") as installation:
        print(f"{os.cpu_count()} cores\nrun  floor  first answer  Deployment written")
        for number in range(1, RUNS + 1):
            rows.append((measure_floor(installation, number), *measure_planeyard(installation, number)))
            print("{:>3}  {:5.2f}  {:12.2f}  {:18.3f}".format(number, *rows[-1]), flush=True)
    floor, answer, written = (statistics.median(column) for column in zip(*rows, strict=True))
    print(f"median  {floor:.2f}  {answer:.2f}  {written:.3f}")
    print(f"first answer / floor: {answer / floor:.2f} (target: at most {MAX_RATIO})")
    print(f"Deployment written: {written:.3f} s (target: at most {MAX_SECONDS_TO_DEPLOYMENT} s)")
    if answer / floor > MAX_RATIO or written > MAX_SECONDS_TO_DEPLOYMENT:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
