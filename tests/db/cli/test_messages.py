"""What the command says is true, and leaves nothing to guess. Tests write what a worker would."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from sqlalchemy import update

from planeyard_cli.main import app
from planeyard_core.credentials.tables import GrantRow
from planeyard_core.platform.changes import announce_change
from planeyard_core.platform.database import utc_now
from tests.db.dashboard.observed import observe
from tests.support.clients.command import Planeyard
from tests.support.clients.rest import expect
from tests.support.servers.registered import cluster_kubeconfig, register_cluster
from tests.support.specs import resource
from tests.support.waiting import until

HAS_HAPPENED = re.compile(
    r"\b(PHASE|STATE|ACTION|Provisioning|Updating|Deleting|Queued|pending|waiting|running"
    r"|(?<!would be )(created|updated|deleted|revoked|paused|cancelled)(?!:))\b"
)


@pytest.fixture
def planeyard(server):
    return Planeyard(server.url, server.token)


@pytest.fixture
def run(planeyard):
    """Runs a verb in the test's own process, which saves the start of one."""

    def succeeding(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), env=planeyard.env, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return succeeding


@pytest.fixture
def tenant(server, api, project):
    server.store.pass_for_changed(made := api.create("shop", project=project))
    server.store.sql("UPDATE control_planes SET endpoint = 'https://shop.test:6443' WHERE id = :id", id=made["id"])
    return made


def test_no_dry_run_reads_as_if_something_had_happened(server, run, api, project, name, tenant, tmp_path):
    register_cluster(api, server.store, name)
    (config := tmp_path / "config").write_text(cluster_kubeconfig())
    (manifest := tmp_path / "manifest").write_text(json.dumps(resource("new")))
    (objects := tmp_path / "objects").write_text("{apiVersion: v1, kind: Namespace, metadata: {name: a}}")
    api.make("webhooks", name=name, url="https://a.example.test")
    key = api.make("api-keys", name=name, role="viewer", project=project)
    rollout = expect(api.post("/rollouts", json={"selector": {"project": project}, "change": {"refresh": True}}), 202)
    shop = tenant["id"]
    verbs = [
        *(f"tenants {verb} {shop}" for verb in ("sleep", "suspend", "refresh", "rotate", "delete")),
        *(f"tenants scale {shop} 3", f"tenants upgrade {shop} v1.35.0", f"tenants transfer {shop} other"),
        *(f"{kind} create new" for kind in ("tenants", "plans", "projects")),
        *(f"rollouts {verb} {rollout['id']}" for verb in ("pause", "cancel")),
        *(f"rollouts create -p {project} --refresh", f"clusters drain {name}", "datastores drain spare"),
        *(f"clusters create new --kubeconfig {config} --datastore=etcd", f"clusters delete {name}"),
        *("api-keys create new --role=admin", f"api-keys revoke {key['id']}", f"webhooks rotate {name}"),
        *(f"backups create {shop}", f"apply -f {manifest}", f"plans set-manifest large a -f {objects}"),
    ]

    for verb in verbs:
        result = run(*verb.split(), "--dry-run")

        assert result.stderr.startswith("This is a dry run."), verb
        assert "DRY RUN" in result.stdout or not result.stdout, verb
        assert not HAS_HAPPENED.search(result.output), result.output
    assert "ID" not in run("tenants", "create", "new", "--dry-run").stdout
    assert json.loads(run("tenants", "delete", shop, "--dry-run", "-ojson").stdout)["status"]["phase"] == "Deleting"


def test_a_warning_is_printed_once_and_before_the_change(server, planeyard, api, tenant):
    with ThreadPoolExecutor() as pool:
        transfer = pool.submit(planeyard.attempt, "tenants", "transfer", tenant["id"], "other")
        until(lambda: api.read(tenant)["project"] == "other" or transfer.done(), "the transfer is stored")
        server.store.pass_for_changed(tenant)
    said = transfer.result().stderr

    assert (transfer.result().returncode, said.count("warning: What the former project")) == (0, 1)
    assert said.index("warning: ") < said.index("transfer: ")


def test_a_failed_creation_says_that_its_tenant_has_recovered(server, planeyard, run, api, project):
    tenant = api.create("late", project=project)
    server.store.pass_for_changed(tenant, "PodsStarting")
    views = [("operations", "list", "-p", project), ("operations", "get", tenant["operation"]["id"])]
    assert [view for view in views if "recovered" in run(*view).output] == []

    server.store.sql("UPDATE operations SET recovered_at = now() WHERE tenant_id = :id", id=tenant["id"])

    assert [view for view in views if "failed, recovered" in run(*view).stdout] == views
    assert json.loads(run(*views[1], "-ojson").stdout)["state"] == "failed"
    assert "The tenant has recovered" in planeyard.failure(1, "operations", "wait", tenant["operation"]["id"])


@pytest.mark.parametrize("serves", [True, False])
def test_a_tenant_that_is_not_ready_says_once_if_its_api_still_serves(server, run, project, tenant, serves):
    observe(server, tenant, "NotReady", "ImagePullFailed", serves=serves)

    said = [run("tenants", "get", tenant["id"]).output, run("tenants", "list", "-p", project).output]

    assert [text.count("The API still serves.") for text in said] == [serves] * 2


def test_a_suspension_is_shown_with_its_reason(server, run, project, tenant):
    suspended = {"reason": "Suspended", "message": "The provider has suspended the tenant. Unpaid", "status": "False"}
    server.store.sql(
        "UPDATE control_planes SET phase = 'Suspended', conditions = "
        "jsonb_build_array(conditions -> 0 || CAST(:ready AS jsonb)) WHERE id = :id",
        ready=json.dumps(suspended),
        id=tenant["id"],
    )

    for verb in (("get", tenant["id"]), ("list", "-p", project), ("update", tenant["id"], "-l", "a=b")):
        assert run("tenants", *verb).output.count("Unpaid") == 1


def test_rows_show_the_count_of_a_scale_and_the_project_of_a_backup(run, project, tenant):
    backups = run("backups", "create", tenant["id"], "--no-wait").stdout.splitlines()
    tenants = run("tenants", "scale", tenant["id"], 3, "--no-wait").stdout.splitlines()

    assert [line.split()[-1] for line in (*backups, *tenants)] == ["PROJECT", project, "REPLICAS", "3"]
    assert re.search(r" scale +3 ", run("operations", "list", "-p", project).stdout)


def test_an_upgrade_to_the_version_that_it_has_says_so_and_pins_nothing(run, api, project, tenant):
    same = run("tenants", "upgrade", tenant["id"], "v1.34.3").stderr
    assert f"{project}/shop already runs v1.34.3, so there is no upgrade" in same
    assert api.read(tenant)["spec"] == {}

    real, again = (run("tenants", "upgrade", tenant["id"], "v1.35.0", "--no-wait").stderr for _ in range(2))

    assert "no upgrade" not in real
    assert "does not yet run, v1.35.0" in again


@pytest.mark.parametrize(
    ("verb", "words", "secret"),
    [
        ("kubeconfig --role=viewer", "can view the workloads, but no Secrets, of {shop}, until 20", "apiVersion: "),
        ("kubeconfig --exec --ttl=60", "can act as cluster-admin in {shop} for as long as the key", "apiVersion: "),
        ("join-command", "can join nodes to {shop}, until 20", "kubeadm join "),
    ],
)
def test_a_secret_comes_with_what_it_grants_and_for_how_long(server, project, tenant, tmp_path, verb, words, secret):
    planeyard = Planeyard(server.url, server.token, XDG_CACHE_HOME=str(tmp_path))

    def bind():
        with server.store.database.transaction() as session:
            bound = session.execute(update(GrantRow).filter_by(tenant_id=tenant["id"]).values(bound_at=utc_now()))
            announce_change(session, tenant["id"])
            return bound.rowcount

    with ThreadPoolExecutor() as pool:
        issuing = pool.submit(planeyard.attempt, "tenants", *verb.split(), tenant["id"])
        until(lambda: bind() or issuing.done(), "the grant is bound")
    result = issuing.result()

    assert words.format(shop=f"{project}/shop") in result.stderr
    assert (secret in result.stdout, f"{project}/shop" in result.stdout) == (True, False)


def test_revoking_the_last_admin_key_names_the_way_back(run, api, name):
    own = expect(api.get("/api-keys/self"), 200)["id"]
    made = run("api-keys", "create", name, "--role=admin")

    assert "the role admin in every project, until it is revoked" in made.stderr
    assert (
        "If none is left, `planeyard admin create-key"
        in run("api-keys", "revoke", own, "--cascade", "--dry-run").stderr
    )
    assert "warning" not in run("api-keys", "revoke", name).stderr
    last = run("api-keys", "revoke", own, "--dry-run").stderr
    assert "is the last admin key that works. Without it, only `planeyard admin create-key" in last
