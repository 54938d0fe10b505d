"""The chart's other shapes, the alert rules and the Compose file, each read by its own tool."""

import json
from pathlib import Path

import pytest

from planeyard_core.catalog.schemas import Catalog
from planeyard_core.catalog.service import seed
from planeyard_core.models.documents import load_yaml
from planeyard_core.models.merge import merge
from planeyard_sandbox.programs.distribution import unpack_with_apt
from planeyard_sandbox.shell import attempt, run
from tests.support.packaging.helm import CHART, LEAST, helm, rendered
from tests.support.tools import programs

COMPOSE = Path(__file__).parents[3] / "docker-compose.yml"


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"secretName": ""}, "secretName is required: there are no default credentials"),
        ({"tls": {"secretName": ""}}, "tls.secretName is required"),
        ({"image": {"repository": ""}}, "image.repository is required"),
        ({"withoutBackups": False}, "catalog.backupUrl is required"),
        ({"worker": {"replica": 3}}, "'replica' not allowed"),
    ],
)
def test_the_chart_refuses_values_that_are_missing_or_mistyped(tmp_path, values, cause):
    result = helm(tmp_path, "template", "py", CHART, values=merge(LEAST, values))

    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr


def test_prometheus_accepts_the_rules_and_they_fire_only_when_they_should(tmp_path):
    objects = rendered(tmp_path, monitoring={"enabled": True, "labels": {"team": "a"}})
    (rule,) = (one for one in objects if one["kind"] == "PrometheusRule")
    (tmp_path / "rules.yaml").write_text(json.dumps(rule["spec"]))

    calm = {
        "database_up": 1,
        "queue_age_seconds": 5,
        "backups_overdue": 0,
        "tenants_held_back": 0,
        "datastore_used_bytes": 69,
        "datastore_limit_bytes": 100,
    }

    def case(firing, **changes):
        labels = {"queue_age_seconds": '{kind="tenant"}', "rollouts": '{state="paused"}'}
        series = {f"planeyard_{name}{labels.get(name, '')}": value for name, value in (calm | changes).items()}
        samples = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing]
        return {
            "interval": "1m",
            "input_series": [{"series": name, "values": f"{value}+0x10"} for name, value in series.items()],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "9m",
                    "exp_samples": samples,
                }
            ],
        }

    cases = [
        case([]),
        case(["PlaneyardDown", "PlaneyardQueueStalled"], database_up=0, queue_age_seconds=400),
        case(["PlaneyardRolloutPaused"], rollouts=1),
        case(["PlaneyardBackupsOverdue"], backups_overdue=1),
        case(
            ["PlaneyardDataStoreNearlyFull", "PlaneyardTenantsHeldBack"], datastore_used_bytes=71, tenants_held_back=1
        ),
    ]
    (tmp_path / "test.yaml").write_text(json.dumps({"rule_files": ["rules.yaml"], "tests": cases}))

    package = {"prometheus": "2.42*"}
    root = programs().cached("promtool", package, lambda folder: unpack_with_apt(folder / "root", package))
    assert "SUCCESS" in run(root / "root/usr/bin/promtool", "test", "rules", tmp_path / "test.yaml")
    assert rule["metadata"]["labels"]["team"] == "a"


def test_compose_accepts_its_file_only_with_secrets_and_its_catalog_seeds(store):
    prefix = programs().tool("docker-compose", "5.5.1").parent
    program = next(path for path in sorted(prefix.rglob("docker-compose")) if path.is_file())
    command = (program, "--file", COMPOSE, "--env-file", "/dev/null", "config", "--format=json")
    names = ("DATABASE_PASSWORD", "REDIS_PASSWORD", "DATASTORE_PASSWORD", "MASTER_KEYS", "ADMIN_KEY")

    assert "see docs/getting-started/compose.md" in attempt(*command, env={}).stderr
    config = json.loads(run(*command, env=dict.fromkeys(names, "x")))

    seed(
        store.database,
        store.vault,
        Catalog.parse(load_yaml(config["configs"]["catalog"]["content"].encode(), "catalog")),
    )
    address = config["services"]["k3s"]["networks"]["default"]["ipv4_address"]
    assert store.sql("SELECT service_type, node_port_address FROM clusters") == [("NodePort", address)]


@pytest.mark.parametrize("kubeconfig", ["", "cluster"])
def test_the_workers_alone_get_the_account_that_has_a_clouds_role(tmp_path, kubeconfig):
    role = {"eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/backups"}

    objects = rendered(tmp_path, worker={"serviceAccountAnnotations": role}, kubeconfigSecretName=kubeconfig)

    having = [(one["kind"], one["metadata"]["name"]) for one in objects if one["metadata"].get("annotations") == role]
    (worker,) = (one for one in objects if (one["kind"], one["metadata"]["name"]) == ("Deployment", "py-worker"))
    assert having == [("ServiceAccount", worker["spec"]["template"]["spec"]["serviceAccountName"])]
