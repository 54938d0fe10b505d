"""The last release makes a sandbox, and this checkout takes it over."""

from contextlib import nullcontext

from planeyard_core.spec.resource import TENANT_LABEL
from planeyard_sandbox import lifecycle
from planeyard_sandbox.daemons import PLANEYARD_PROCESSES
from planeyard_sandbox.layout import Sandbox
from tests.support.answers import all_answers, answers, losses
from tests.support.installation import Installation, throwaway_sandbox
from tests.support.pods import start_pod
from tests.support.processes import errors_in
from tests.support.release import Release, fill_sandbox
from tests.support.rest import Rest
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


def marker_in(kubectl):
    return kubectl.attempt("get", "secret/marker", "--output=go-template={{.data.of | base64decode}}").stdout


def test_all_that_the_release_made_is_still_there_and_works_and_no_pod_is_replaced(tmp_path):
    with throwaway_sandbox("upgrade") as sandbox:
        release = Release(tmp_path, sandbox)
        release("up")
        installation = Installation(sandbox, tmp_path)
        api, old = installation.api, fill_sandbox(release, installation)
        admins = {name: installation.kubectl_with(kubeconfig) for name, kubeconfig in old.kubeconfigs.items()}
        before, pods = all_answers(api, old.usage_query), running(installation)
        secrets = {name: installation.secrets(tenant) for name, tenant in old.tenants.items()}
        assert (len(pods[0]), len(pods[1])) == (2, 5)
        assert sum(item["readySeconds"] for item in before[f"/usage?{old.usage_query}"]["items"]) > 0

        for name in PLANEYARD_PROCESSES:
            installation.control.stop(name)
        # By its name again, since the release has changed the sandbox's state file.
        sandbox = Sandbox.named(sandbox.name)
        lifecycle.up(sandbox, nullcontext)
        for tenant in api.tenants():
            installation.make_passes(tenant, 2)

        assert list(losses(before, answers(api, before), MOVING)) == []
        assert running(installation) == pods
        assert {name: installation.secrets(tenant) for name, tenant in old.tenants.items()} == secrets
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
