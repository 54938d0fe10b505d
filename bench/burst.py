"""Creates hundreds of tenants at once, with the broker flushed and the worker killed midway.

Two cores cannot run that many API servers, so the node is cordoned and the objects are checked instead.
"""

import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from planeyard_core.spec.resource import TENANT_LABEL
from planeyard_worker.render.secrets import Part
from tests.support.clients.rest import ready_condition
from tests.support.sandbox.installation import Installation, throwaway_installation
from tests.support.waiting import until

TENANTS = 300
# Only a tenant with konnectivity, or behind an Ingress or a Gateway, has these.
_OPTIONAL_SECRETS = {Part.KONNECTIVITY_CERTIFICATE, Part.KONNECTIVITY_KUBECONFIG, Part.PROXY_CERTIFICATE}
OBJECTS = {
    "TenantControlPlane": 1,
    "Service": 1,
    "NetworkPolicy": 1,
    "Deployment": 1,
    "ConfigMap": 1,
    "Secret": len(set(Part) - _OPTIONAL_SECRETS),
}


def with_storage(installation: Installation) -> int:
    return int(installation.sql("SELECT count(storage_ready_at) FROM control_planes")[0][0])


def all_wait_for_a_node(installation: Installation) -> bool:
    return all(ready_condition(tenant)["reason"] == "Unschedulable" for tenant in installation.api.tenants())


def main() -> None:
    with throwaway_installation("burst") as installation:
        installation.kubectl("cordon", "sandbox")
        started = time.monotonic()
        with ThreadPoolExecutor(8) as pool:
            tenants = list(pool.map(installation.api.create, (f"burst-{n}" for n in range(TENANTS))))
        until(lambda: with_storage(installation) >= TENANTS // 2, "half are provisioned", seconds=600)
        installation.flush_broker()
        installation.control.send("worker", signal.SIGKILL)
        until(lambda: with_storage(installation) == TENANTS, "all are provisioned", seconds=600)
        until(lambda: all_wait_for_a_node(installation), "all wait for a node", seconds=600, period=2)
        seconds = time.monotonic() - started

        objects = installation.kubectl.items(",".join(OBJECTS), "--all-namespaces", f"--selector={TENANT_LABEL}")
        found = Counter((item["metadata"]["labels"][TENANT_LABEL], item["kind"]) for item in objects)
        wanted = {(tenant["id"], kind): count for tenant in tenants for kind, count in OBJECTS.items()}
        rolled = [item for item in objects if item["kind"] == "Deployment" and item["metadata"]["generation"] != 1]
        logins = set(installation.etcd("user", "list").split()) - {"root"}
    print(f"{TENANTS} tenants converged in {seconds:.0f} s: {len(objects)} objects, {len(logins)} etcd logins")
    if found != wanted or rolled or len(logins) != TENANTS:
        sys.exit(f"Objects are missing or doubled, or were written twice ({len(rolled)} Deployments).")


if __name__ == "__main__":
    main()
