"""Makes each hostname below the sandbox's domain lead to the cluster with its newest route, as external-dns would."""

import os
import ssl
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import httpx

from planeyard_core.models.merge import at_path
from planeyard_sandbox.layout import GATEWAY_DOMAIN, Sandbox
from planeyard_sandbox.shell import write_private

ZONE_FILE, HOSTS_FILE = "zone", "hosts"
TTL_SECONDS = 2
_ROUTES = "/apis/gateway.networking.k8s.io/v1/tlsroutes?resourceVersion=0"


def write_records(sandbox: Sandbox, records: Mapping[str, str]) -> None:
    """Any other name leads to the first cluster."""
    folder, first = sandbox.node_folder / "config", sandbox.addresses.node
    lines = [
        f"$ORIGIN {GATEWAY_DOMAIN}.",
        f"$TTL {TTL_SECONDS}",
        f"@ SOA ns hostmaster {time.time_ns() // 10**8 % 2**32} 60 60 60 {TTL_SECONDS}",
        f"* A {first}",
        # A name with a record hides the wildcard from the names below it.
        *(f"{prefix}{name}. A {address}" for name, address in records.items() for prefix in ("", "*.")),
    ]
    write_private(folder / ZONE_FILE, "\n".join(lines) + "\n")
    # The worker has this file mounted as its /etc/hosts, so it is written over in place, and is never empty.
    entries = "".join(f"{address} {name}\n" for name, address in records.items())
    with os.fdopen(os.open(folder / HOSTS_FILE, os.O_RDWR | os.O_CREAT, 0o644), "wb") as hosts:
        hosts.write(Path("/etc/hosts").read_bytes() + f"\n{entries}".encode())
        hosts.truncate()


def _routes(place: Sandbox) -> dict[str, tuple[str, str]]:
    """Returns when each hostname's route was made, and the address of the cluster's gateway."""
    pki = place.node_folder / "pki"
    tls = ssl.create_default_context(cafile=pki / "ca.crt")
    tls.load_cert_chain(pki / "apiserver.crt", pki / "apiserver.key")
    answer = httpx.get(f"https://{place.addresses.node}:6443{_ROUTES}", verify=tls, timeout=2, trust_env=False)
    return {
        name: (route["metadata"]["creationTimestamp"], place.addresses.node)
        for route in answer.raise_for_status().json()["items"]
        if at_path(route, "status.parents")
        for name in route["spec"]["hostnames"]
        if name.endswith(f".{GATEWAY_DOMAIN}")
    }


def main(sandbox: Sandbox) -> None:
    known: dict[str, dict[str, tuple[str, str]]] = {}
    written: dict[str, str] = {}
    while True:
        places = sandbox.each_cluster()
        known = {place.node_name: known.get(place.node_name, {}) for place in places}
        for place in places if len(places) > 1 else ():
            # The records of a cluster that does not answer stay, as they would in real DNS.
            with suppress(httpx.HTTPError, OSError):
                known[place.node_name] = _routes(place)
        oldest_first = sorted(
            (made, name, address) for routes in known.values() for name, (made, address) in routes.items()
        )
        if (records := {name: address for _, name, address in oldest_first}) != written:
            write_records(sandbox, written := records)
        time.sleep(1)


if __name__ == "__main__":
    home = Path(sys.argv[1])
    main(Sandbox(home.name, home))
