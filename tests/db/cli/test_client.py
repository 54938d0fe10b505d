import json
import os
import subprocess

import pytest
import yaml

from planeyard_core.tenants.applied import register
from tests.support.clients.command import Planeyard
from tests.support.servers.ports import reserve_port
from tests.support.servers.registered import cluster_kubeconfig
from tests.support.specs import deployment, resource


@pytest.fixture
def planeyard(server):
    return Planeyard(server.url, server.token)


def test_a_tenant_is_found_by_name_and_shown_in_three_forms(planeyard, api, project, name):
    made = planeyard.json("tenants", "create", name, "-p", project, "--replicas=2", "-l", "tier=gold", "--no-wait")

    table = planeyard("tenants", "list", "-p", project, "-l", "tier=gold").splitlines()

    assert (made["spec"], made) == (deployment(replicas=2), api.read(made))
    assert [line.split()[:4] for line in table] == [
        ["NAME", "PROJECT", "PLAN", "PHASE"],
        [name, project, "standard", "Provisioning"],
    ]
    assert yaml.safe_load(planeyard("tenants", "get", name, "-o", "yaml")) == made
    api.create(name)
    assert "Give --project" in planeyard.failure(2, "tenants", "get", name)
    changed = planeyard.json("tenants", "update", made["id"], "--set", "labels.tier=null", "--set", "externalId=a=b")
    assert (changed["labels"], changed["externalId"]) == ({}, "a=b")


def test_each_kind_of_failure_has_its_exit_code(server, planeyard, api, member, name):
    api.create(name)
    tenant = member.create("own")
    server.store.sql(
        "UPDATE operations SET state = 'failed', error_reason = 'Broken', error_message = :text WHERE tenant_id = :id",
        text="It says \x1b[2J",
        id=tenant["id"],
    )

    assert r"It says \x1b[2J (Broken)" in planeyard.failure(1, "operations", "wait", tenant["operation"]["id"])
    assert "replicas" in planeyard.failure(2, "tenants", "scale", name, "99")
    assert "none.yaml: No such file" in planeyard.failure(2, "apply", "-f", "none.yaml")
    assert "PLANEYARD_TOKEN" in Planeyard(server.url, "").failure(2, "tenants", "list")
    assert "no tenant named 'none'" in planeyard.failure(3, "tenants", "delete", "none")
    assert "NameTaken" in planeyard.failure(4, "tenants", "create", name)
    assert "RoleTooLow" in Planeyard(server.url, member.token).failure(5, "datastores", "list")
    assert "cannot be reached" in Planeyard(f"http://127.0.0.1:{reserve_port()}", "key").failure(6, "tenants", "list")
    assert "scale: Queued" in planeyard.failure(7, "tenants", "scale", name, "2", "--timeout=0")


def test_the_providers_resources_have_the_same_verbs(planeyard, name, tmp_path):
    (file := tmp_path / "plan.yaml").write_text(yaml.safe_dump({"spec": deployment(replicas=3), "private": True}))

    plan = planeyard.json("plans", "create", name, "-f", file, "--set", "spec.controlPlane.deployment.replicas=4")
    planeyard("projects", "create", name, "--set", "quota.tenants=5")
    key = planeyard("api-keys", "create", name, "--role=viewer", "-p", name).strip()
    hook = planeyard("webhooks", "create", name, "--set", "url=https://a.example.test")

    assert (plan["spec"], plan["private"], "whsec_" in hook) == (deployment(replicas=4), True, True)
    assert planeyard.json("projects", "update", name, "--set", "quota.replicas=9")["quota"] == {
        "tenants": 5,
        "replicas": 9,
    }
    assert Planeyard(planeyard.url, key).json("api-keys", "whoami")["project"] == name
    assert planeyard.json("api-keys", "revoke", name)["state"] == "revoked"
    for kind in ("webhooks", "projects", "plans"):
        planeyard(kind, "delete", name)
    planeyard.failure(3, "plans", "get", name)


def test_a_project_is_searched_for_and_its_usage_is_summed_by_day(planeyard, api, name):
    api.make("projects", name=name, externalId=f"Account-{name}")

    found = planeyard.json("projects", "list", "--search", f"COUNT-{name}")
    table = planeyard("usage", "--totals", "-p", name, "--start=2020-01-01", "--end=2020-01-03").splitlines()

    assert [one["name"] for one in found["items"]] == [name]
    assert [(row[0][:10], row[1][:10], row[2]) for row in map(str.split, table[1:])] == [
        ("2020-01-01", "2020-01-02", "0"),
        ("2020-01-02", "2020-01-03", "0"),
        ("2020-01-01", "2020-01-03", "0"),
    ]
    assert "--totals has no CSV" in planeyard.failure(2, "usage", "--totals", "-o", "csv")


def test_a_creation_takes_its_name_from_the_file_which_can_then_update_it(planeyard, name, tmp_path):
    (file := tmp_path / "it.yaml").write_text(f"name: {name}\n")
    (config := tmp_path / "config").write_text(cluster_kubeconfig())
    more = {
        "plans": (),
        "tenants": ("--no-wait",),
        "clusters": ("--kubeconfig", config, "--datastore=etcd", "--no-wait"),
    }

    for kind, flags in more.items():
        made = planeyard.json(kind, "create", "-f", file, *flags)
        assert planeyard.json(kind, "update", made["id"], "-f", file)["name"] == made["name"] == name
        clash = planeyard.failure(2, kind, "create", "else", "-f", file, *flags)
        assert f"is '{name}' in the file or in --set, and 'else' as an argument" in clash
    assert planeyard.json("projects", "create", name, "-f", file)["name"] == name
    assert "Give NAME, or `name` in the file" in planeyard.failure(2, "plans", "create")
    assert "planeyard apply -f" in planeyard.failure(2, "tenants", "create", "--set=kind=TenantControlPlane")


def test_text_that_the_terminal_cannot_show_is_escaped(server, planeyard, name):
    create = ("projects", "create", name, "--dry-run", "--set", "externalId=Café\u00a0\u202e")

    assert "Café\u00a0\\u202e" in planeyard(*create)
    assert r"Caf\xe9" in Planeyard(server.url, server.token, PYTHONIOENCODING="ascii")(*create)


def test_a_folder_of_manifests_in_any_encoding_is_applied_as_one(planeyard, api, project, tmp_path):
    (tmp_path / "a.yaml").write_text(yaml.safe_dump(resource("a")), "utf-16")
    (tmp_path / "b.json").write_text(json.dumps(resource("b", deployment(replicas=99))))
    apply = ("apply", "-f", tmp_path, "-p", project, "--no-wait")

    assert "replicas" in planeyard.failure(2, *apply)
    assert api.tenants(project=project) == []
    (tmp_path / "b.json").write_text(json.dumps(resource("b")))
    assert [line.split()[1:] for line in planeyard(*apply).splitlines()[1:]] == [["a", "created"], ["b", "created"]]


def test_events_are_watched_as_they_come(planeyard, api, member, project):
    start = api.newest_cursor()
    command = [
        *planeyard.command,
        "events",
        "watch",
        "--type=tenant.created",
        f"--cursor={start}",
        "-p",
        project,
        "-ojson",
    ]

    with subprocess.Popen(command, env=planeyard.env, stdout=subprocess.PIPE, text=True) as watching:
        try:
            names = [
                (member.create(one), json.loads(watching.stdout.readline()))[1]["data"]["tenantName"] for one in "ab"
            ]
        finally:
            watching.kill()

    assert names == ["a", "b"]


def test_the_shell_completes_verbs_and_tenants(server, member):
    member.create("alpha")

    def completed(words):
        shell = {"_PLANEYARD_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        return Planeyard(server.url, member.token, **shell)().replace("plain,", "").split()

    assert (completed("planeyard ten"), completed("planeyard tenants get al")) == (["tenants"], ["alpha"])
    assert "bash_complete" in Planeyard("", "")("completion", "bash")


def test_a_client_verb_imports_no_server_code(server):
    result = Planeyard(server.url, server.token, PYTHONPROFILEIMPORTTIME="1").attempt("versions", "list")

    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}

    assert "urllib3" in imported
    assert imported & {"pydantic", "fastapi", "sqlalchemy", "httpx", "rich", "yaml", "grpc", "cryptography"} == set()


def test_deleting_a_resource_that_is_deleted_already_says_that_it_erases(server, api, name):
    with server.store.database.transaction() as session:
        register(session, "team", name)
    (tenant,) = api.tenants(name=name)
    server.store.sql("UPDATE control_planes SET phase = 'Deleting' WHERE id = :id", id=tenant["id"])
    planeyard, (keyboard, terminal) = Planeyard(server.url, server.token), os.openpty()
    os.write(keyboard, b"n\n")

    result = subprocess.run(
        [*planeyard.command, "tenants", "delete", name],
        env=planeyard.env,
        stdin=terminal,
        capture_output=True,
        text=True,
    )

    for descriptor in (keyboard, terminal):
        os.close(descriptor)
    assert f"{name} is deleted already. Erase its data for good?" in result.stderr
    assert server.store.sql("SELECT purging FROM control_planes WHERE id = :id", id=tenant["id"]) == [(False,)]
