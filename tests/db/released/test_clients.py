"""Whatever would break a client of the last release has to be in CHANGELOG.md."""

import json
import shutil
from copy import deepcopy
from pathlib import Path

import pytest
import yaml

from planeyard_api.rest.app import create_app
from planeyard_core.manifests.crds import crds
from planeyard_sandbox.shell import attempt
from tests.support.releases.compatibility import Break, crd_breaks, grpc_breaks, rest_breaks, unlisted
from tests.support.releases.release import RELEASE, ROOT
from tests.support.tools import tool

RELEASED = Path(__file__).parent / RELEASE
CHANGELOG = (ROOT / "CHANGELOG.md").read_text()
OPENAPI = json.loads((RELEASED / "openapi.json").read_text())
CRDS = list(yaml.safe_load_all((RELEASED / "crds.yaml").read_text()))


def is_found(breaks, subject, words):
    return any(subject in one.subject and words in one.change for one in breaks)


def test_no_route_breaks_a_client_unannounced(store):
    assert unlisted(rest_breaks(OPENAPI, create_app(store.services).openapi()), CHANGELOG) == []


def test_no_proto_breaks_a_client_unannounced():
    assert unlisted(grpc_breaks(RELEASED / "proto", ROOT / "proto"), CHANGELOG) == []


def test_no_crd_breaks_a_client_unannounced():
    assert unlisted(crd_breaks(CRDS, list(crds())), CHANGELOG) == []


def test_the_protos_pass_buf_lint():
    result = attempt(tool("buf"), "lint", ROOT / "proto")

    assert (result.returncode, result.stdout) == (0, "")


def test_breaks_of_routes_are_found_and_additions_are_not():
    changed = deepcopy(OPENAPI)
    paths, schemas = changed["paths"], changed["components"]["schemas"]
    paths["/more"] = {"get": {"responses": {"200": {"description": "More"}}}}
    schemas["ProjectCreate"]["properties"]["extra"] = schemas["Project"]["properties"]["extra"] = {"type": "string"}
    assert rest_breaks(OPENAPI, changed) == []

    del paths["/usage"], schemas["Backup"]["properties"]["sha256"], schemas["ApiKeyCreate"]["properties"]["ttlSeconds"]
    schemas["ProjectCreate"]["required"].append("extra")
    schemas["Scale"]["properties"]["replicas"]["type"] = "string"
    paths["/plans"]["get"]["operationId"] = "renamed"
    paths["/tenants"]["get"]["parameters"] = [
        one for one in paths["/tenants"]["get"]["parameters"] if one["name"] != "phase"
    ]
    breaks = rest_breaks(OPENAPI, changed)

    wanted = {
        "GET /usage": "removed",
        "GET /backups/{id}": "sha256",
        "POST /api-keys": "ttlSeconds",
        "POST /projects": "extra",
        "GET /tenants/{id}/scale": "replicas",
        "GET /plans": "renamed",
        "GET /tenants": "phase",
    }
    assert [route for route, words in wanted.items() if not is_found(breaks, route, words)] == []


def test_a_break_of_a_proto_is_found(tmp_path):
    file = Path(shutil.copytree(RELEASED / "proto", tmp_path / "proto"), "planeyard/v1/operations.proto")
    file.write_text(file.read_text().replace(" stage = ", " step = "))

    assert is_found(grpc_breaks(RELEASED / "proto", tmp_path / "proto"), "operations.proto", '"stage"')


def test_breaks_of_a_crd_are_found_and_additions_are_not():
    changed = deepcopy(CRDS)
    (version,), names = changed[0]["spec"]["versions"], changed[0]["spec"]["names"]
    spec, status = (version["schema"]["openAPIV3Schema"]["properties"][part] for part in ("spec", "status"))
    spec["properties"]["extra"] = {"type": "string"}
    names["shortNames"].append("cp")
    assert crd_breaks(CRDS, changed) == []

    del spec["properties"]["dataStore"], version["subresources"]["scale"], changed[1]
    names["shortNames"].remove("tcp")
    spec["required"] = ["extra"]
    spec["x-kubernetes-validations"] = [{"rule": "has(self.addons)"}]
    status.clear()
    breaks = crd_breaks(CRDS, changed)

    wanted = ("spec/dataStore", "subresource scale", "tcp in shortNames", "spec/extra", "has(self.addons)", "status")
    assert [words for words in wanted if not is_found(breaks, "TenantControlPlane", words)] == []
    assert is_found(breaks, "DataStore", "removed")


@pytest.mark.parametrize(
    ("changelog", "is_listed"),
    [
        ("- Use the other one. `GET /a` and `GET /b`: api path\n  removed.", True),
        ("- `GET /a` is slower.\n- `GET /b`: api path removed.", False),
        ("- `GET /a/b`: api path removed.", False),
    ],
)
def test_a_break_is_listed_only_by_an_item_that_names_it(changelog, is_listed):
    assert (unlisted([Break("GET /a", "api path removed")], changelog) == []) == is_listed
