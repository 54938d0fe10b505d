"""KubeconfigGenerators."""

from base64 import b64decode

import yaml

from tests.support.specs import ASLEEP, resource


def generator(name, **spec):
    head = {"apiVersion": "kamaji.clastix.io/v1alpha1", "kind": "KubeconfigGenerator", "metadata": {"name": name}}
    return head | {"spec": {"user": {"stringValue": "robot"}} | spec}


def counts(installation, name):
    status = installation.kubectl.get("kc", name).get("status", {})
    return status.get("availableResources"), status.get("resources"), status.get("errors", [])


def test_a_generated_kubeconfig_has_its_names_is_renewed_and_goes_with_its_generator(installation, tenant, until):
    beside, secret = installation.beside(tenant), f"secret/{tenant['name']}-argo"

    def text():
        return b64decode(beside.get(secret).get("data", {}).get("value", "")).decode()

    pods = beside.names("pods")
    groups = [{"stringValue": "robots"}, {"fromDefinition": "metadata.name"}]
    installation.kubectl.apply(generator("argo", groups=groups, controlPlaneEndpointFrom="admin.conf"))

    until(lambda: counts(installation, "argo") == (1, 1, []), "the generator has served the tenant")
    first = text()
    user = yaml.safe_load(installation.kubectl_with(first)("auth", "whoami", "--output=json"))["status"]["userInfo"]
    assert (user["username"], set(user["groups"])) == ("robot", {"robots", tenant["name"], "system:authenticated"})
    assert yaml.safe_load(first)["current-context"] == "argo"
    labels = beside.get(secret)["metadata"]["labels"]
    assert (labels["kamaji.clastix.io/managed-by"], labels["kamaji.clastix.io/managed-for"]) == ("argo", tenant["name"])
    assert installation.writes_of_idle_passes(tenant) == []

    beside("annotate", secret, "certs.kamaji.clastix.io/rotate=")
    second = until(lambda: text() != first and text(), "it is issued again")
    assert installation.writes_of_idle_passes(tenant) == []

    installation.kubectl("annotate", "kc/argo", "kamaji.clastix.io/paused=")
    installation.kubectl.patch("kc/argo", {"spec": {"controlPlaneEndpointFrom": "admin.svc"}})
    until(lambda: installation.sql("SELECT generators -> 0 -> 'spec' FROM clusters") == [(None,)], "the pause is seen")
    installation.make_passes(tenant, 1)
    assert text() == second
    installation.kubectl("annotate", "kc/argo", "kamaji.clastix.io/paused-")
    until(lambda: ".svc:6443" in text(), "it names the Service")

    installation.kubectl("delete", "kc/argo")
    until(lambda: not text(), "the Secret is removed")
    assert beside.names("pods") == pods


def test_selectors_choose_the_tenants_and_the_status_says_what_has_failed(installation, api, team, until):
    installation.kubectl("label", "namespace", team.name, "tier=gold")
    team.kubectl("create", "secret", "generic", "clash-ops", "--from-literal=value=mine")
    owned = {"owner": "ann"}
    team.kubectl.apply(
        resource("fine", ASLEEP, labels=owned),
        resource("clash", ASLEEP, labels=owned),
        resource("nameless", ASLEEP),
        resource("skipped", ASLEEP, labels=owned | {"skip": "yes"}),
    )
    api.succeed(api.create("elsewhere", spec=ASLEEP))

    installation.kubectl.apply(
        generator(
            "ops",
            user={"fromDefinition": "metadata.labels.owner"},
            namespaceSelector={"matchLabels": {"tier": "gold"}},
            tenantControlPlaneSelector={"matchExpressions": [{"key": "skip", "operator": "DoesNotExist"}]},
        ),
        generator("ca"),
    )

    until(lambda: counts(installation, "ops")[:2] == (1, 3), "each selected tenant has been tried")
    assert {one["resource"]: one["message"] for one in counts(installation, "ops")[2]} == {
        f"{team.name}/clash": "The Secret clash-ops is someone else's.",
        f"{team.name}/nameless": "metadata.labels.owner: is not a line of text in this TenantControlPlane",
    }
    assert "metadata.name" in counts(installation, "ca")[2][0]["message"]
    assert installation.kubectl.names("secrets", "--all-namespaces", "--selector=kamaji.clastix.io/managed-by") == {
        "fine-ops"
    }
    assert b64decode(team.kubectl.get("secret/clash-ops")["data"]["value"]) == b"mine"
    team.kubectl("label", "tcp/fine", "skip=now")
    until(lambda: not team.kubectl.get("secret/fine-ops"), "a tenant that is no longer selected loses its Secret")
