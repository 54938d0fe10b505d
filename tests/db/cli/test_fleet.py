"""The verbs for clusters, relocation and rollouts, and the impact that verbs show. Tests write what a worker would."""

import codecs
import json
import os
import subprocess
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from uuid import uuid4

import pytest
import yaml

from tests.support.clients.command import Planeyard
from tests.support.clients.rest import expect
from tests.support.servers.registered import TOKEN, cluster_kubeconfig, register_cluster
from tests.support.specs import deployment, resource


@pytest.fixture
def planeyard(server):
    return Planeyard(server.url, server.token)


@pytest.fixture
def add_tenant(server, api, project):
    def add(name, cluster="local", **fields):
        tenant = server.store.pass_for_ready(api.create(name, project=project, cluster=cluster, **fields))
        server.store.sql("UPDATE control_planes SET replicas = 1 WHERE id = :id", id=tenant["id"])
        server.store.sql("UPDATE operations SET state = 'succeeded' WHERE tenant_id = :id", id=tenant["id"])
        return tenant

    return add


@contextmanager
def following(planeyard, *arguments):
    """Yields the running command and what it has said, once it has begun to show progress."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*planeyard.command, *map(str, arguments)], env=planeyard.env, text=True, **pipes) as process:
        try:
            said = ""
            while " s  " not in said:
                line = process.stderr.readline()
                assert line, said
                said += line
            yield process, said
        finally:
            process.kill()


def on_terminal(planeyard, typed, *arguments):
    keyboard, terminal = os.openpty()
    try:
        os.write(keyboard, typed)
        command = [*planeyard.command, *arguments]
        return subprocess.run(command, env=planeyard.env, stdin=terminal, capture_output=True, text=True, timeout=60)
    finally:
        os.close(keyboard)
        os.close(terminal)


def rows(table):
    headings, *lines = (line.split() for line in table.splitlines())
    return [dict(zip(headings, line, strict=False)) for line in lines]


def newest_rollout(api):
    return next(iter(expect(api.get("/rollouts"), 200)["items"]), None)


def settle(server, rollout, state, tenant_state, reason="Some"):
    """Writes the rollout's state last, since a command that follows it then reads its tenants."""
    members = "UPDATE rollout_tenants SET state = :state, reason = :reason, message = :text WHERE rollout_id = :id"
    server.store.sql(members, state=tenant_state, reason=reason, text="It says \x1b[2J", id=rollout["id"])
    server.store.sql("UPDATE rollouts SET state = :state WHERE id = :id", state=state, id=rollout["id"])


@pytest.mark.parametrize(("mark", "encoding"), [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (b"", "utf-16")])
def test_a_cluster_is_registered_from_a_file_in_any_encoding(planeyard, name, tmp_path, mark, encoding):
    (file := tmp_path / "config").write_bytes(mark + cluster_kubeconfig().replace("\n", "\r\n").encode(encoding))
    flags = ("--kubeconfig", file, "--datastore=etcd", "--region=eu", "--capacity=7", "--no-wait", "-oyaml")

    result = planeyard.attempt("clusters", "create", name, *flags)

    assert TOKEN not in result.stdout + result.stderr
    assert yaml.safe_load(result.stdout)["server"] == "https://127.0.0.1:1"
    (row,) = rows(planeyard("clusters", "get", name))
    assert [row[key] for key in ("REGION", "TENANTS", "CAPACITY", "CORDONED")] == ["eu", "0", "7", "false"]


def test_a_cluster_gets_another_kubeconfig_and_is_deleted(api, server, planeyard, name, tmp_path):
    register_cluster(api, server.store, name)
    (file := tmp_path / "config").write_text(cluster_kubeconfig({"server": "https://other.example.test"}))

    result = planeyard.attempt("clusters", "update", name, "--kubeconfig", file, "--cordon", "-ojson")

    changed = json.loads(result.stdout)
    assert (changed["server"], changed["cordoned"]) == ("https://other.example.test", True)
    assert (f"cluster {name}: kubeconfig changes" in result.stderr, TOKEN in result.stderr) == (True, False)
    planeyard("clusters", "delete", name)
    assert "ClusterNotFound" in planeyard.failure(3, "clusters", "get", name)


def test_a_kubeconfig_is_not_repeated_in_an_error(planeyard, name, tmp_path):
    (broken := tmp_path / "config").write_text(cluster_kubeconfig().replace(TOKEN, f"[{TOKEN}"))
    ways = [
        ("--kubeconfig", cluster_kubeconfig()),
        ("--set", f"kubeconfig={cluster_kubeconfig()}"),
        ("--kubeconfig", broken),
    ]

    errors = [planeyard.failure(2, "clusters", "create", name, "--datastore=etcd", *way) for way in ways]

    assert [error for error in errors if TOKEN in error] == []


@pytest.mark.parametrize(
    ("seen", "code", "words"),
    [("setup_digest = 'x'", 0, "new tenants wait"), ("fault_reason = 'ClusterRefused'", 1, "(ClusterRefused)")],
)
def test_a_new_cluster_is_waited_for_until_it_is_ready_or_has_a_fault(
    server, planeyard, name, tmp_path, seen, code, words
):
    (file := tmp_path / "config").write_text(cluster_kubeconfig())
    flags = ("--kubeconfig", file, "--datastore=etcd")

    with following(planeyard, "clusters", "create", name, *flags) as (process, _):
        server.store.sql(f"UPDATE clusters SET checked_at = now(), {seen} WHERE name = :name", name=name)
        assert (process.wait(60), words in process.stderr.read()) == (code, True)
    assert "NotChecked" in planeyard.failure(7, "clusters", "create", f"{name}-2", *flags, "--timeout=0")


def test_tenants_are_placed_and_filtered(server, planeyard, api, project, name):
    register_cluster(api, server.store, name, region=name)
    api.make("plans", name=name, dataStores=["etcd"], spec={"kubernetes": {"version": "v1.33.4"}})
    planeyard("tenants", "create", "far", "-p", project, "--region", name, "--no-wait")
    planeyard("tenants", "create", "near", "-p", project, "--cluster=local", "--plan", name, "--no-wait")
    expect(api.patch(f"/plans/{name}", json={"spec": deployment(replicas=3)}), 200)

    def listed(*flags):
        return {row["NAME"]: row["CLUSTER"] for row in rows(planeyard("tenants", "list", "-p", project, *flags))}

    assert listed("--region", name) == listed("--not-behind-plan", "--datastore=etcd") == {"far": name}
    assert listed("--cluster=local") == listed("--behind-plan") == listed("--version=v1.33") == {"near": "local"}


def test_a_relocation_asks_on_a_terminal_after_its_impact(server, planeyard, api, project, name, add_tenant):
    register_cluster(api, server.store, name)
    tenant = add_tenant("one")
    relocate = ("tenants", "relocate", "one", name, "-p", project, "--accept-new-endpoint", "--no-wait")

    declined = on_terminal(planeyard, b"n\n", *relocate)

    question = f"Relocate {project}/one from the cluster local to {name}?"
    assert declined.stderr.index(f'cluster: "local" -> "{name}"') < declined.stderr.index(question)
    assert (declined.returncode, api.read(tenant)["cluster"]) == (1, "local")
    assert (on_terminal(planeyard, b"", *relocate, "--yes").returncode, api.read(tenant)["cluster"]) == (0, name)

    def kinds(*flags):
        return [row["KIND"] for row in rows(planeyard("operations", "list", "-p", project, *flags))]

    assert kinds("--tenant=one", "--cluster", name) == ["relocate", "create"]
    assert (kinds("--limit=1"), kinds("--kind=create"), kinds("--state=pending")) == (
        ["relocate"],
        ["create"],
        ["relocate"],
    )


def test_a_question_names_what_it_acts_on_even_if_an_id_was_typed(server, planeyard, api, project, name, add_tenant):
    tenant, gone = add_tenant("one"), server.store.pass_for_deleted(api.remove(add_tenant("gone")))
    backup = server.store.pass_for_taken(api.act(tenant, "backups"), tenant)
    server.store.pass_for_changed(tenant)
    plan = api.make("plans", name=name)
    questions = {
        ("tenants", "delete", tenant["id"]): f"Delete the tenant {project}/one?",
        ("tenants", "transfer", tenant["id"], "other"): f"Give {project}/one to other?",
        ("tenants", "restore", tenant["id"], backup["id"]): f"{project}/one with those in the backup of {project}/one",
        ("tenants", "purge", gone["id"]): f"Erase the data of {project}/gone for good?",
        ("backups", "delete", backup["id"]): f"Erase the backup of {project}/one from 20",
        ("plans", "delete", plan["id"]): f"Delete the plan {name}?",
        ("datastores", "drain", "spare"): "Drain the datastore spare, which changes 0 tenant(s)?",
    }

    for verb, question in questions.items():
        assert question in on_terminal(planeyard, b"n\n", *verb).stderr


def test_an_older_verb_shows_its_impact_without_asking_or_changing_its_result(planeyard, api, add_tenant):
    tenant = add_tenant("one")
    update = ("tenants", "update", tenant["id"], "--set", "externalId=a\u202eb", "--no-wait", "-ojson")

    result = on_terminal(planeyard, b"", *update)

    assert result.stderr.splitlines() == [
        "impact: No pod restarts, and no API pauses.",
        '  tenant one: externalId: none -> "a\\u202eb"',
    ]
    assert json.loads(result.stdout) == api.read(tenant)
    assert "API stops answering" in planeyard.attempt("tenants", "sleep", tenant["id"], "--no-wait").stderr
    assert api.read(tenant)["asleep"]


def test_an_older_verb_acts_even_if_the_server_fails_at_its_dry_run():
    class FailingAtDryRuns(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(500 if "dryRun" in self.path else 202)
            self.end_headers()
            self.wfile.write(b'{"asleep": true}')

    with HTTPServer(("127.0.0.1", 0), FailingAtDryRuns) as stub:
        Thread(target=stub.serve_forever, daemon=True).start()
        planeyard = Planeyard(f"http://127.0.0.1:{stub.server_port}", "key")
        result = planeyard.attempt("tenants", "sleep", uuid4(), "--no-wait", "-ojson")
        stub.shutdown()

    assert (result.returncode, json.loads(result.stdout)) == (0, {"asleep": True})
    assert "The impact is not known" in result.stderr


def test_a_dry_run_shows_its_impact_once_in_each_form(planeyard, api, project, add_tenant, tmp_path):
    tenant = add_tenant("one")
    (file := tmp_path / "one.json").write_text(json.dumps(resource("one", deployment(replicas=2))))
    verbs = [
        ("tenants", "scale", tenant["id"], 2),
        ("apply", "-f", file, "-p", project),
        ("datastores", "update", "etcd", "--set", "spec.capacity=900"),
    ]

    for verb in verbs:
        table, whole = (planeyard.attempt(*verb, "--dry-run", "-o", form) for form in ("table", "json"))

        assert table.stderr.count(f"impact: {json.loads(whole.stdout)['impact']['summary']}") == 1
        assert ("impact" in table.stdout, "impact" in whole.stderr) == (False, False)
    assert api.read(tenant)["generation"] == tenant["generation"]


def test_a_rollout_says_whom_it_would_touch_and_skip_and_asks(planeyard, api, project, add_tenant):
    for tenant, version in (("old", "v1.33.4"), ("new", "v1.35.0")):
        add_tenant(tenant, spec={"kubernetes": {"version": version}})
    create, before = ("rollouts", "create", "-p", project, "--to-version=v1.34.3"), newest_rollout(api)

    trial, declined = planeyard.attempt(*create, "--dry-run"), on_terminal(planeyard, b"n\n", *create)

    assert [line.split()[:5] for line in trial.stdout.splitlines()[1:]] == [
        ["old", project, "would", "change", "-"],
        ["new", project, "would", "skip", "AlreadyNewer"],
    ]
    assert all('"v1.33.4" -> "v1.34.3"' in result.stderr for result in (trial, declined))
    question = 'Start the rollout of {"version": "v1.34.3"}, which changes 1 tenant(s)?'
    assert declined.stderr.index(f"would skip: {project}/new") < declined.stderr.index(question)
    assert planeyard.json(*create, "--dry-run").keys() >= {"impact", "tenants"}
    assert newest_rollout(api) == before


def test_a_rollouts_flags_are_laid_over_its_file(planeyard, project, add_tenant, tmp_path):
    tenant = add_tenant("one")
    (file := tmp_path / "it.yaml").write_text(yaml.safe_dump({"selector": {"plan": "standard"}, "rehearse": True}))
    selector = ("--tenant=one", "-p", project, "-l", "a.io/b=1", "--cluster-label=c=2", "--not-behind-plan")
    pace = ("--waves=2, 50%", "--soak=0", "--max-failures=3", "--urgent", "--set=maxParallel=4")

    made = planeyard.json("rollouts", "create", "-f", file, *selector, "--refresh", *pace, "--no-wait")

    assert made["selector"] == {
        **{"plan": "standard", "project": project, "behindPlan": False, "tenantIds": [tenant["id"]]},
        **{"labels": {"a.io/b": "1"}, "clusterLabels": {"c": "2"}},
    }
    keys = ("change", "waves", "soakSeconds", "maxFailures", "maxParallel", "urgent", "rehearse")
    assert [made[key] for key in keys] == [{"refresh": True}, [2, "50%"], 0, 3, 4, True, True]


def test_a_rollout_reaches_every_tenant_only_if_that_is_asked_for(server, planeyard, project):
    create = ("rollouts", "create", "--refresh", "--dry-run")
    within = Planeyard(server.url, server.token, PLANEYARD_PROJECT=project)

    assert "give --all" in planeyard.failure(2, *create)
    assert "selector.plan" in planeyard.failure(2, *create, "--plan=")
    assert "--project" in planeyard.failure(2, *create, "--project=", "--plan=standard")
    assert "PLANEYARD_PROJECT" in within.failure(2, *create, "--all")
    assert "PLANEYARD_PROJECT" in within.failure(2, *create, "--set=selector.project=other")
    assert "--to-version" in planeyard.failure(2, "rollouts", "create", "--all")
    assert planeyard.json(*create, "--all")["selector"] == {}


def test_a_rollout_is_steered_and_waited_for(planeyard, project, add_tenant):
    add_tenant("one")
    it = planeyard.json("rollouts", "create", "-p", project, "--refresh", "--no-wait")["id"]

    assert "Wave 1: 1 waiting." in planeyard.failure(7, "rollouts", "wait", it, "--timeout=0")
    assert planeyard.json("rollouts", "update", it, "--max-parallel=2")["maxParallel"] == 2
    planeyard("rollouts", "pause", it)
    assert it in planeyard("rollouts", "list", "--state=paused")
    assert "An admin has paused it." in planeyard.attempt("rollouts", "get", it).stderr
    assert f"rollouts resume {it}" in planeyard.failure(1, "rollouts", "wait", it)
    with following(planeyard, "rollouts", "resume", it) as (process, said):
        planeyard("rollouts", "cancel", it)
        assert (process.wait(60), "impact: " in said, "is cancelled" in process.stderr.read()) == (1, True, True)
    assert [row["REASON"] for row in rows(planeyard("rollouts", "tenants", it, "--state=skipped"))] == ["Cancelled"]


def test_the_progress_says_what_holds_a_rollout_up(server, planeyard, project, add_tenant):
    add_tenant("one")
    rollout = planeyard.json("rollouts", "create", "-p", project, "--refresh", "--no-wait")
    settle(server, rollout, "running", "waiting", "NoRoom")

    assert rf"{project}/one: It says \x1b[2J (NoRoom)" in planeyard.failure(
        7, "rollouts", "wait", rollout["id"], "--timeout=0"
    )


@pytest.mark.parametrize(
    ("is_drain", "tenant_state", "reason", "code", "is_named"),
    [
        (False, "done", "Healthy", 0, False),
        (False, "skipped", "AlreadyNewer", 0, True),
        (False, "failed", "Unsteady", 1, True),
        (True, "skipped", "AlreadyDone", 0, False),
        (True, "skipped", "EndpointCannotMove", 1, True),
    ],
)
def test_how_its_tenants_have_fared_decides_the_exit_code(
    server, planeyard, api, project, name, add_tenant, is_drain, tenant_state, reason, code, is_named
):
    register_cluster(api, server.store, name)
    add_tenant("one", name)
    verb = ("clusters", "drain", name, "--to=local") if is_drain else ("rollouts", "create", "-p", project, "--refresh")

    with following(planeyard, *verb) as (process, said):
        settle(server, rollout := newest_rollout(api), "completed", tenant_state, reason)
        process.wait(60)
        printed, ending = process.stdout.read(), process.stderr.read()

    assert (process.returncode, rollout["id"] in said, rollout["id"] in printed) == (code, True, code == 0)
    assert (rf"{tenant_state}: {project}/one: It says \x1b[2J ({reason})" in ending) == is_named
    assert ("still there" in ending) == (is_drain and code == 1)


def test_a_datastore_is_drained_without_a_question_in_a_script(planeyard, api):
    flags = ("--to=etcd", "--accept-client-restart", "--waves=100%", "--no-wait", "-ojson")

    result = planeyard.attempt("datastores", "drain", "spare", *flags)

    rollout = json.loads(result.stdout)
    assert (rollout["change"], rollout["waves"]) == ({"dataStore": "etcd", "acceptClientRestart": True}, ["100%"])
    assert ("datastore spare: cordoned changes" in result.stderr, "?" in result.stderr) == (True, False)
    assert expect(api.get("/datastores/spare"), 200)["spec"]["cordoned"]
