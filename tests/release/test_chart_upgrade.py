import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from planeyard_core.spec.resource import TENANT_LABEL
from tests.support.clients.rest import expect
from tests.support.packaging.chart import IMAGE, NAMESPACE, NEW_KINE, installed_chart, run_helm
from tests.support.packaging.helm import CHART
from tests.support.specs import ASLEEP, deployment
from tests.support.waiting import until

FLEET = 100


@pytest.fixture
def release(installation, tmp_path):
    with installed_chart(installation, tmp_path) as installed:
        yield installed


def test_a_new_default_image_changes_no_tenant_until_it_is_refreshed_and_uninstalling_leaves_them(
    installation, release
):
    api, kubectl = release.api, installation.kubectl
    expect(api.patch("/plans/standard", json={"warmPool": 0}), 200)
    until(lambda: not release.sql("SELECT 1 FROM control_planes WHERE erased_at IS NULL"), "the pool is empty")
    running = api.settle(api.create("b", spec=deployment(replicas=1) | {"dataStore": "postgresql"}))
    api.make("plans", name="bare", spec=ASLEEP | {"dataStore": "scratch"})
    api.make("projects", name="second")
    with ThreadPoolExecutor(4) as pool:
        fleet = list(
            pool.map(lambda n: api.create(f"t{n}", plan="bare", project=("default", "second")[n % 2]), range(FLEET))
        )

    def come_to_rest():
        busy = "SELECT 1 FROM work WHERE kind = 'tenant' AND (due_at <= now() OR lease_until IS NOT NULL)"
        until(lambda: not release.sql(busy), "every tenant has had its pass", seconds=400, period=1)

    def templates():
        found = kubectl.items("deployments", "--all-namespaces", f"--selector={TENANT_LABEL}")
        return {item["metadata"]["name"]: json.dumps(item["spec"]["template"]) for item in found}

    come_to_rest()
    before, pods = templates(), installation.beside(running).names("pods")
    assert (len(before), release.complaints()) == (FLEET + 1, [])

    # The processes of a release that cannot work with the schema must be stopped first.
    own = installation.within(NAMESPACE)
    own("annotate", "deployment/py-api", "planeyard.io/oldest-schema-")
    with pytest.raises(AssertionError, match="kubectl delete deployments"):
        run_helm(installation, "upgrade", "py", CHART, "--dry-run=server", values=release.values)
    own("delete", "deployment/py-api", "--cascade=foreground")

    run_helm(
        installation,
        "upgrade",
        "py",
        CHART,
        "--wait",
        values=release.values | {"image": {"repository": IMAGE, "tag": "2"}},
    )
    until(
        lambda: f"{IMAGE}:1" not in json.dumps([p["spec"] for p in installation.within(NAMESPACE).items("pods")]),
        "no old pod is left",
        200,
    )
    release.sql("UPDATE work SET due_at = now()")
    come_to_rest()

    assert (templates(), installation.beside(running).names("pods")) == (before, pods)
    assert api.plan()["warmPool"] == 0
    api.succeed(api.act(fleet[0], "refresh"))
    assert [name for name, template in templates().items() if NEW_KINE in template] == ["t0"]

    api.succeed(api.erase(running))
    assert expect(api.get(f"/tenants/{running['id']}"), 404)
    assert installation.kubectl.get("namespace", running["status"]["namespace"]) == {}

    run_helm(installation, "uninstall", "py")

    assert len(installation.kubectl("get", "tcp", "--all-namespaces", "--output=name").split()) == FLEET
    assert [name for name in installation.kubectl.names("clusterroles") if name.startswith(NAMESPACE)] == []
