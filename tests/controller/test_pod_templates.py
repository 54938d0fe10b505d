"""Running pods change only when their inputs do, whatever the code would render by now."""

import json

import pytest

from planeyard_worker.components import scheduler
from planeyard_worker.kube.pods import is_observed
from planeyard_worker.render.secrets import ROTATE_ANNOTATION
from tests.support.specs import addons, deployment


@pytest.fixture
def newer_release(monkeypatch):
    """From now on the scheduler is rendered with one more flag."""
    arguments = scheduler._arguments
    monkeypatch.setattr(scheduler, "_arguments", lambda blueprint: [*arguments(blueprint), "--v=2"])


@pytest.fixture
def beside(installation, tenant):
    return installation.beside(tenant)


def is_newer(beside):
    (deployment,) = beside.items("deployments")
    return "--v=2" in json.dumps(deployment["spec"]["template"])


@pytest.mark.parametrize("is_stored", [True, False], ids=["stored", "as after the migration"])
def test_new_rendering_code_restarts_nobody_until_a_refresh(
    installation, api, tenant, beside, newer_release, is_stored
):
    pods, sets, cursor = beside.names("pods"), beside.names("replicasets"), api.newest_cursor()
    if not is_stored:
        installation.sql("DELETE FROM pod_templates")
        installation.make_passes(tenant, 1)
        installation.until(lambda: is_observed(beside.items("deployments")[0]), "the Deployment's status has caught up")

    assert installation.writes_of_idle_passes(tenant) == []
    assert api.events(cursor=cursor) == []
    api.succeed(api.change(tenant, spec=addons(coreDNS={"replicas": 3})))
    assert (beside.names("pods"), beside.names("replicasets"), is_newer(beside)) == (pods, sets, False)

    api.succeed(api.act(tenant, "refresh"))
    assert is_newer(beside)
    assert beside.names("pods").isdisjoint(pods)


def test_a_lost_deployment_and_a_wake_keep_the_template_and_a_new_flag_does_not(
    installation, api, tenant, beside, newer_release, until
):
    api.succeed(api.act(tenant, "sleep"))
    beside("delete", "deployment", tenant["name"])
    until(lambda: beside.items("deployments"), "it is made again")
    api.succeed(api.act(tenant, "wake"))
    assert not is_newer(beside)

    api.succeed(api.change(tenant, spec=deployment(extraArgs={"controllerManager": ["--v=1"]})))
    assert is_newer(beside)


@pytest.mark.parametrize("cause", ["a change", "an edit of the pods", "a renewal"])
def test_a_template_that_is_not_stored_is_kept_only_if_it_is_up_to_date(
    installation, api, tenant, beside, newer_release, cause
):
    installation.sql("DELETE FROM pod_templates")
    if cause == "a change":
        api.change(tenant, spec=deployment(extraArgs={"controllerManager": ["--v=1"]}))
    elif cause == "an edit of the pods":
        beside("set", "image", f"deployment/{tenant['name']}", "kube-scheduler=local.test/other")
    else:
        beside("annotate", f"secret/{tenant['name']}-scheduler-kubeconfig", f"{ROTATE_ANNOTATION}=")

    installation.make_passes(tenant, 1)

    assert is_newer(beside)
