import re
import sys
from pathlib import Path

import pytest

from planeyard_sandbox.shell import run
from tests.support.sandbox.installation import throwaway_installation
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
EXAMPLES = {
    str(page.relative_to(ROOT)): blocks
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if (blocks := re.findall(r"(?s)```bash\n(.*?)```", page.read_text()))
}
# What each page's examples must print, as a pattern. An exit code of 0 does not show that they had their effect.
OUTPUTS = {
    "README.md": r"Hello from hello",
    "docs/getting-started/credentials.md": r"(?s)kube-system.*kube-system.* viewer +revok",
    "docs/getting-started/generators.md": r"-gitops +Opaque +1",
    "docs/getting-started/kubectl.md": r"kube-system",
    "docs/getting-started/locking-out.md": r"admin +revok\w+ +\S+ +leaver +leaver",
    "docs/getting-started/logs.md": r"ann@example.com +sandbox +delete +configmaps +default +prices +200",
    "docs/getting-started/sign-on.md": r"cluster-admin .* oidc:platform",
    "docs/operating/rotation.md": r"kube-system",
    "docs/selling/plan-manifests.md": r"kube-router +0",
    "docs/getting-started/manifests.md": r"ports +unchanged",
    "docs/getting-started/nodes.md": r"(?s)kubeadm join .* revok",
    "docs/operating/addons.md": r"kube-system +daemonset.apps/kube-proxy",
    "docs/operating/data/backups.md": r"books-copy +default +standard +Ready",
    "docs/operating/certificates.md": r"kind: rotate\n +target: certificates\n +state: succeeded",
    "docs/operating/clusters.md": r"(?s)fjord +default +standard +Ready.*second.*completed",
    "docs/operating/rollouts.md": r"(?s)completed.*timeZone: Europe/Berlin.*autoUpgrade: true",
    "docs/operating/data/datastores.md": r"scratch +SQLite +true",
    "docs/operating/extending.md": r'"apiVersion":"audit\.k8s\.io/v1".*"resource":"configmaps"',
    "docs/operating/gateway.md": r"(?s)tls-server-name: \S+\.sandbox\.test.*kube-system",
    "docs/operating/isolation.md": r"deniedEgressCidrs:\n *- 198\.51\.100\.0/24",
    "docs/operating/data/moving.md": r"postgresql +PostgreSQL +true +1 ",
    "docs/operating/networking.md": r"(?s)running at .*https://[\d.]+:3\d{4}.*kube-system",
    "docs/operating/data/recovering.md": r"(?s)phoenix +default +standard +Ready.*phoenix +default +standard +Ready",
    "docs/operating/data/storage.md": r"storageQuota: 5Gi",
    "docs/operating/upgrades.md": r"version: v1\.34\.4",
    "docs/reference/api.md": r'"external_id": "17"',
    "docs/reference/cli.md": r"operation\.succeeded",
    "docs/selling/deleting.md": r"(?s)oops +default +\S+Z +\S+Z .*oops +default +standard +Sleeping",
    "docs/selling/events.md": r"tenant\.created",
    "docs/selling/plans.md": r"(?s)kiosk +default +small .*kiosk +default +standard ",
    "docs/selling/portal.md": r"account-42 order-1001 starter 0\.00",
    "docs/selling/projects.md": r"(?s)owner +member +dairy +active.*owner +member +dairy +revoked",
    "docs/selling/stopping.md": r"(?s)Sleeping.*Ready.*Suspended.*Ready",
    "docs/selling/transferring.md": r"shop +tailor +standard +Sleeping",
    "docs/selling/usage.md": r",metered,",
    "docs/selling/warm-pools.md": r"state: succeeded\n +stage: Done\n +warm: true",
    "docs/selling/webhooks.md": r"billing +whsec_",
}


@pytest.fixture(scope="module")
def installation():
    """With the warm pool that a reader's sandbox has."""
    with throwaway_installation("release", warm_pool=1) as started:
        yield started


def datastore_names(api):
    return {datastore["name"] for datastore in api.get("/datastores").json()["items"]}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(installation, api, tmp_path, page):
    sandbox = installation.sandbox
    exports = run(sys.executable, "-m", "planeyard_cli", "env", "--name", sandbox.name)
    script = tmp_path / "example.sh"
    habits = f"export KUBECACHEDIR=$PWD PATH={Path(sys.executable).parent}:$PATH PLANEYARD_SANDBOX={sandbox.name}"
    script.write_text("\n".join([exports, f"cd {tmp_path}", habits, *EXAMPLES[page]]))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    before = {tenant["id"] for tenant in api.tenants()}
    datastores = datastore_names(api)

    try:
        # The first node compiles the addons, and the first datastore kine.
        output = run("bash", "-euo", "pipefail", script, seconds=1200 if "sandbox add-" in script.read_text() else 180)
    finally:
        installation.remove_nodes()
        for tenant in api.tenants():
            if tenant["id"] not in before:
                # One made with kubectl is refused until a worker has seen its resource go.
                until(lambda it=tenant: api.delete(f"/tenants/{it['id']}").status_code == 404, "it is deleted")
        installation.erase(api.tenants(deleted=True))
        for name in datastore_names(api) - datastores:
            api.delete(f"/datastores/{name}").raise_for_status()

    assert re.search(OUTPUTS[page], output), output
