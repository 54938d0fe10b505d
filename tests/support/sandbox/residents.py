"""What runs on a tenant's node and depends on its control plane: a pod that calls the API, and a webhook."""

import re
import threading
from contextlib import contextmanager

from tests.support.clients.rest import condition
from tests.support.sandbox.pods import CALL_THE_API, start_pod
from tests.support.sandbox.webhook import start_webhook, webhook_fault
from tests.support.waiting import until

SYSTEM = "--namespace=kube-system"


def reach_of(installation, tenant):
    return condition(installation.api.read(tenant), "ReachableFromPods")


def answers_of(admin):
    return re.findall("(?m)^(answered|FAILED)$", admin.attempt("logs", "client").stdout)


def settle_in(installation, tenant, admin, node):
    """Starts a pod that keeps calling `kubernetes.default`, and a webhook."""
    admin("rollout", "status", SYSTEM, "--timeout=100s", "deployment/coredns")
    start_pod(admin, "client", node, CALL_THE_API, tool=installation.programs["kubectl"])
    # It checks the certificate against its own tenant's CA, and logs in with its own token.
    until(lambda: answers_of(admin)[-1:] == ["answered"], "the pod reaches its API by name")
    start_webhook(admin)
    installation.make_passes(tenant, 1)
    until(lambda: reach_of(installation, tenant)["message"].startswith("The proxy on each"), "the status says so")


@contextmanager
def nothing_fails(admin):
    """Calls the webhook and runs `kubectl exec` all the while, and reads the pod's own calls at the end."""
    faults, rounds, done, start = [], [], threading.Event(), len(answers_of(admin))

    def keep_asking():
        while not done.is_set():
            ran = admin.attempt("exec", "client", "--request-timeout=20s", "--", "hostname")
            faults.extend(filter(None, (webhook_fault(admin), None if ran.stdout == "client\n" else ran.stderr or "?")))
            rounds.append(None)

    asking = threading.Thread(target=keep_asking)
    asking.start()
    try:
        yield
        during, calls = len(rounds), len(answers_of(admin))
        until(lambda: len(rounds) > during + 1 and len(answers_of(admin)) > calls + 1, "the calls go on")
    finally:
        done.set()
        asking.join()
    assert (faults, during > 2) == ([], True)
    assert set(answers_of(admin)[start:]) == {"answered"}, admin("logs", "client")
