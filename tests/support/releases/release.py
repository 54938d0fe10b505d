"""The last release, installed from git, and a sandbox that it has filled with one of everything."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.shell import attempt, run
from tests.support.clients.dashboard import Dashboard
from tests.support.clients.receiver import Receiver
from tests.support.clients.rest import Json, expect
from tests.support.packaging.venvs import install_command
from tests.support.sandbox.installation import Installation
from tests.support.sandbox.pods import start_pod
from tests.support.specs import ASLEEP, FILES, network, resource, service
from tests.support.waiting import until

RELEASE = "f6ad955"
ROOT = Path(__file__).parents[3]
REPEATED: Json = {
    "json": {"name": "on-postgresql", "spec": {"dataStore": "postgresql"}},
    "headers": {"Idempotency-Key": "a"},
}


class Release:
    def __init__(self, folder: Path, sandbox: Sandbox) -> None:
        self.source, self._sandbox = folder / "source", sandbox
        archived = attempt("git", "-C", ROOT, "archive", f"--output={folder}/source.tar", RELEASE)
        assert archived.returncode == 0, f"The checkout lacks the commit {RELEASE}. Run `git fetch --unshallow`."
        self.source.mkdir()
        run("tar", "--extract", f"--file={folder}/source.tar", f"--directory={self.source}")
        self._command = install_command(f"{self.source}[sandbox]", self.source / "constraints.txt", folder / "venv")

    def __call__(self, *arguments: str) -> str:
        env = os.environ | {"PLANEYARD_SANDBOX": self._sandbox.name}
        return run(self._command, *arguments, env=env, seconds=1500)


@dataclass
class Contents:
    """What the provider and its customers hold outside the installation."""

    tenants: dict[str, Json]
    kubeconfigs: dict[str, str]
    revoked_kubeconfig: str
    backups: dict[str, Json]
    admin_key: str
    member_key: str
    session: str
    webhook_secret: str
    usage_query: str


def fill_sandbox(release: Release, installation: Installation) -> Contents:
    """Only the release's own command and its API change anything here."""
    api, receiver, start = installation.api, Receiver(), datetime.now(UTC) - timedelta(minutes=1)
    release("sandbox", "add-datastore", "postgresql")
    api.make("projects", name="shop", externalId="account-42", quota={"tenants": 5})
    api.make("plans", name="tooled", spec=ASLEEP, files=FILES, dataStores=["etcd"], storageQuota="1Gi")
    member_key = api.with_key("member", "shop").token
    receiver.secret = api.make("webhooks", name="portal", url=receiver.url, eventTypes=["tenant.created"])["secret"]
    exposed = service(serviceType="NodePort") | network(address=installation.sandbox.addresses.node)
    with receiver.listening():
        made = [
            api.create("on-etcd", project="shop", labels={"a": "b"}, files=FILES, spec=exposed | {"dataStore": "etcd"}),
            expect(api.post("/tenants", **REPEATED), 202),
            api.create("moved", spec={"dataStore": "etcd"}),
            api.create("deleted", plan="tooled"),
            api.create("asleep", plan="tooled"),
        ]
        until(lambda: len(receiver.events) >= len(made), "the portal has been told")
        expect(api.patch("/webhooks/portal", json={"paused": True}), 200)
    tenants = {tenant["name"]: api.settle(tenant) for tenant in made}
    kubeconfigs = {name: api.credential(tenants[name])["kubeconfig"] for name in ("on-etcd", "on-postgresql", "moved")}
    for name, kubeconfig in kubeconfigs.items():
        installation.kubectl_with(kubeconfig)("create", "secret", "generic", "marker", f"--from-literal=of={name}")
    revoked = api.credential(tenants["on-etcd"])
    expect(api.delete(f"/tenants/{revoked['tenantId']}/credentials/{revoked['id']}"), 202)
    api.join_token(tenants["on-postgresql"])
    api.succeed(api.act(tenants["moved"], "sleep"))
    api.succeed(api.change(tenants["moved"], spec={"dataStore": "postgresql"}))
    api.succeed(api.remove(tenants.pop("deleted")))
    installation.within("default").apply(resource("applied", ASLEEP | {"dataStore": "etcd"}))
    installation.within("default")("wait", "tcp/applied", "--for=jsonpath={.status.conditions[0].reason}=Sleeping")
    release("sandbox", "add-node", "on-etcd")
    start_pod(installation.kubectl_with(kubeconfigs["on-etcd"]), "old", "worker-1", "echo hello; exec sleep 9999")
    until(lambda: api.read(tenants["on-etcd"])["status"]["readyNodes"] == 1, "the node is counted")
    backups = {name: api.back_up(tenants[name]) for name in ("on-etcd", "on-postgresql")}
    (session,) = Dashboard(installation.sandbox.url, member_key).cookies.values()
    span = (moment.strftime("%Y-%m-%dT%H:%M:%SZ") for moment in (start, datetime.now(UTC)))
    return Contents(
        tenants=tenants,
        kubeconfigs=kubeconfigs,
        revoked_kubeconfig=revoked["kubeconfig"],
        backups=backups,
        admin_key=api.token,
        member_key=member_key,
        session=session,
        webhook_secret=receiver.secret,
        usage_query="start={}&end={}".format(*span),
    )
