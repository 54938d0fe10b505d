"""The last release makes a sandbox, and this checkout takes it over."""

from contextlib import nullcontext
from unittest.mock import ANY

from planeyard_core.spec.resource import TENANT_LABEL
from planeyard_sandbox import lifecycle
from planeyard_sandbox.daemons import PLANEYARD_PROCESSES
from planeyard_sandbox.layout import Sandbox
from tests.support.clients.rest import Rest
from tests.support.releases.answers import all_answers, answers, losses
from tests.support.releases.release import Release, fill_sandbox
from tests.support.sandbox.installation import Installation, throwaway_sandbox
from tests.support.sandbox.pods import start_pod
from tests.support.servers.processes import errors_in
from tests.support.waiting import until

# The workers go on measuring and checking, and may add events.
MOVING = {"checkedAt", "sizeBytes", "storageBytes", "storageMeasuredAt", "nextCursor"}


def running(installation):
    """Each tenant's pod with its containers, and each pod template."""
    pods, deployments = (
        installation.kubectl.items(kind, "--all-namespaces", f"--selector={TENANT_LABEL}")
        for kind in ("pods", "deployments")
    )
    return (
        {pod["metadata"]["uid"]: [one["containerID"] for one in pod["status"]["containerStatuses"]] for pod in pods},
        {one["metadata"]["name"]: one["spec"]["template"] for one in deployments},
    )


def while_no_work_waits(read):
    """A cluster's status counts the work that waits for a worker, and timers keep making some due."""

    def at_rest():
        found = read()
        return not any(cluster["status"]["dueWork"] for cluster in found["/clusters"]["items"]) and found

    return until(at_rest, "the API is read while no work waits")


def marker_in(kubectl):
    return kubectl.attempt("get", "secret/marker", "--output=go-template={{.data.of | base64decode}}").stdout


def upgrade(installation):
    for name in PLANEYARD_PROCESSES:
        installation.control.stop(name)
    # It is found by its name again, since the release has changed the sandbox's state file.
    sandbox = Sandbox.named(installation.sandbox.name)
    lifecycle.up(sandbox, nullcontext)
    return sandbox


def test_all_that_the_release_made_is_still_there_and_works_and_no_pod_is_replaced(tmp_path):
    with throwaway_sandbox("upgrade") as sandbox:
        release = Release(tmp_path, sandbox)
        release("up")
        installation = Installation(sandbox, tmp_path)
        api, old = installation.api, fill_sandbox(release, installation)
        admins = {name: installation.kubectl_with(kubeconfig) for name, kubeconfig in old.kubeconfigs.items()}
        before, pods = while_no_work_waits(lambda: all_answers(api, old.usage_query)), running(installation)
        secrets = {name: installation.secrets(tenant) for name, tenant in old.tenants.items()}
        assert (len(pods[0]), len(pods[1])) == (2, 5)
        assert sum(item["readySeconds"] for item in before[f"/usage?{old.usage_query}"]["items"]) > 0

        sandbox = upgrade(installation)
        for tenant in api.tenants():
            installation.make_passes(tenant, 2)

        assert list(losses(before, while_no_work_waits(lambda: answers(api, before)), MOVING)) == []
        assert running(installation) == pods
        for name, tenant in old.tenants.items():
            # Each tenant gains the Secret with its sign-on and audit settings, and all others stay as they were.
            assert installation.secrets(tenant) == secrets[name] | {"planeyard-config": ANY}
        assert [tenant["name"] for tenant in Rest(sandbox.url, old.member_key).tenants()] == ["on-etcd"]
        assert "forbidden" in installation.kubectl_with(old.revoked_kubeconfig).attempt("get", "pods").stderr
        assert admins["on-etcd"]("logs", "old") == "hello\n"
        api.succeed(api.act(old.tenants["moved"], "wake"))
        assert [marker_in(admin) for admin in admins.values()] == list(admins)
        api.succeed(api.remove(old.tenants["moved"]))
        api.succeed(api.act(old.tenants["moved"], "undelete"))
        assert marker_in(admins["moved"]) == "moved"
        api.succeed(api.erase(old.tenants["moved"]))
        del admins["moved"]

        for name, backup in old.backups.items():
            admins[name]("delete", "secret/marker")
            api.succeed(api.act(old.tenants[name], "restore", backupId=backup["id"]))
            assert marker_in(admins[name]) == name

        lifecycle.down(sandbox, wipe=False)
        lifecycle.up(sandbox, nullcontext)

        until(lambda: [marker_in(admin) for admin in admins.values()] == list(admins), "both are back", seconds=240)
        start_pod(admins["on-etcd"], "new", "worker-1", "exec sleep 9999")
        assert errors_in(*map(sandbox.log_file, PLANEYARD_PROCESSES)) == []


def test_moves_that_the_release_began_are_finished_from_before_and_from_after_the_switch(tmp_path):
    with throwaway_sandbox("moving") as sandbox:
        release = Release(tmp_path, sandbox)
        release("up")
        release("sandbox", "add-datastore", "postgresql")
        installation = Installation(sandbox, tmp_path)
        api, node = installation.api, installation.kubectl.items("nodes")[0]["metadata"]["name"]
        made = [api.create(name, spec={"dataStore": "etcd"}) for name in ("stopping", "starting")]
        tenants = {tenant["name"]: api.settle(tenant) for tenant in made}
        admins = {name: installation.inside(tenant) for name, tenant in tenants.items()}
        for name, admin in admins.items():
            admin("create", "secret", "generic", "marker", f"--from-literal=of={name}")
        old_storage = [
            installation.sql("SELECT storage_user FROM tenants WHERE name = %s", name)[0][0] for name in tenants
        ]
        # A finalizer keeps one tenant's pod from going, and the cordon keeps the other's new pod from starting.
        held = installation.beside(tenants["stopping"])
        pod = f"pod/{held.items('pods')[0]['metadata']['name']}"
        held.patch(pod, {"metadata": {"finalizers": ["planeyard.test/hold"]}})
        installation.kubectl("cordon", node)
        moves = [api.change(tenant, spec={"dataStore": "postgresql"}) for tenant in tenants.values()]

        def stages():
            return [api.outcome(move, 0)["stage"] for move in moves]

        until(lambda: stages() == ["StoppingPods", "StartingPods"], "both are in the middle of their moves")
        sandbox = upgrade(installation)
        assert stages() == ["StoppingPods", "StartingPods"]
        held.patch(pod, {"metadata": {"finalizers": None}})
        installation.kubectl("uncordon", node)

        assert [api.settle(move)["status"]["dataStore"] for move in moves] == ["postgresql"] * 2
        assert [marker_in(admin) for admin in admins.values()] == list(admins)
        assert [api.datastore(name)["status"]["tenants"] for name in ("etcd", "postgresql")] == [0, 2]
        assert [user for user in old_storage if user in installation.etcd("user", "list")] == []
        assert errors_in(*map(sandbox.log_file, PLANEYARD_PROCESSES)) == []
