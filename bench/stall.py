"""Measures how soon a tenant works again after a stall of its datastore, and its controllers after a rollout."""

import sys
import time
from contextlib import suppress

import httpx

from bench.targets import at_most
from tests.support.load.config_maps import CONFIG_MAPS
from tests.support.sandbox.installation import Installation, throwaway_installation
from tests.support.sandbox.stalls import restarts, stall, wait_for_controllers
from tests.support.specs import deployment
from tests.support.waiting import until

STORES, ROLLOUTS, PATIENCE = ("etcd", "mysql"), 3, 200


def after_a_stall(installation: Installation, store: str) -> bool:
    api, daemon = installation.api, installation.store(store).daemon
    tenant = api.settle(api.create(f"on-{store}", spec={"dataStore": store}))
    kubeconfig = api.credential(tenant)["kubeconfig"]
    wait_for_controllers(installation.client_with(kubeconfig), PATIENCE)

    def writes() -> bool:
        # Each try connects anew, since an open connection would not show that the Service has no endpoint.
        with installation.client_with(kubeconfig) as client, suppress(httpx.TransportError):
            return client.post(CONFIG_MAPS, json={"metadata": {"generateName": "after-"}}).is_success
        return False

    stall(installation, daemon)
    ended = time.monotonic()
    until(writes, "a write succeeds", period=0.05, sparing=False)
    is_quick = at_most(f"{store}: seconds from the end of the stall to a write", time.monotonic() - ended, 3)
    wait_for_controllers(installation.client_with(kubeconfig), PATIENCE)
    is_whole = at_most(f"{store}: containers that restarted", len(restarts(installation, tenant)), 0)
    api.succeed(api.erase(tenant))
    return is_quick and is_whole


def after_rollouts(installation: Installation) -> bool:
    api, seconds = installation.api, []
    tenant = api.settle(api.create("rolled"))
    for number in range(ROLLOUTS):
        wait_for_controllers(installation.client(tenant), PATIENCE)
        old = installation.beside(tenant).names("pods")
        api.succeed(api.change(tenant, spec=deployment(extraArgs={"apiServer": [f"-v={number % 2 + 1}"]})))
        ended = time.monotonic()
        # Until then the old pod's controllers could be the ones that answer.
        installation.beside(tenant)("wait", "--for=delete", f"--timeout={PATIENCE}s", *(f"pod/{name}" for name in old))
        wait_for_controllers(installation.client(tenant), PATIENCE)
        seconds.append(time.monotonic() - ended)
    return at_most("seconds from the end of a rollout to working controllers, at worst", max(seconds), 20)


def main() -> bool:
    with throwaway_installation("bench") as installation:
        return all([*(after_a_stall(installation, store) for store in STORES), after_rollouts(installation)])


if __name__ == "__main__":
    sys.exit(not main())
