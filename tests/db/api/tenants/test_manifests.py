import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from tests.support import specs
from tests.support.clients.rest import expect, faults
from tests.support.specs import deployment, resource


def stream(*documents):
    return yaml.safe_dump_all(documents)


def config_map(name, content="1", **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}, "data": {"k": content}}


def mounting(file):
    return deployment(additionalVolumes=[{"name": "v", "configMap": {"name": file}}])


def actions(response):
    return [item["action"] for item in expect(response, 202)["items"]]


def as_kubectl_prints(document):
    metadata = document["metadata"] | {
        "namespace": "default",
        "uid": "8b0f8d4e",
        "resourceVersion": "17",
        "creationTimestamp": "2030-01-01T00:00:00Z",
        "finalizers": ["finalizer.kamaji.clastix.io"],
        "managedFields": [{"manager": "kamaji", "fieldsV1": {"f:spec": {".": {}}}}],
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(document)},
    }
    return document | {"metadata": metadata, "status": {"controlPlaneEndpoint": "192.0.2.1:6443"}}


FORMS = {
    "comments and empty documents": lambda d: f"# note\n---\n{stream(d)}...\n---\n# nothing\n",
    "mark and CRLF": lambda d: "\ufeff" + stream(d).replace("\n", "\r\n"),
    "UTF-16": lambda d: stream(d).encode("utf-16"),
    "JSON": lambda d: json.dumps(d, indent="\t"),
    "JSON array": lambda d: json.dumps([d]),
    "kubectl get": lambda d: stream(
        {"apiVersion": "v1", "kind": "List", "items": [as_kubectl_prints(d)], "metadata": {}}
    ),
    "typed list": lambda d: stream(
        {
            "apiVersion": d["apiVersion"],
            "kind": "TenantControlPlaneList",
            "items": [{k: d[k] for k in ("metadata", "spec")}],
        }
    ),
    "no v": lambda d: stream(d).replace("v1.34.3", "1.34.3"),
    "nulls": lambda d: stream(d | {"spec": d["spec"] | {"spec": None, "addons": None, "dataStore": ""}}),
    "anchors": lambda d: stream(d).replace("  kubernetes:\n", "  kubernetes:\n    <<: &base {version: v1.0.0}\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_manifest_is_taken_however_it_was_saved(api, name, form):
    document = resource(name, {"kubernetes": {"version": "v1.34.3"}}, labels={"tier": "gold"})

    answer = expect(api.apply(FORMS[form](document)), 202)

    ((item,), warnings) = answer["items"], answer["warnings"]
    assert (item["action"], item["tenant"]["spec"], item["tenant"]["labels"]) == (
        "created",
        document["spec"],
        {"tier": "gold"},
    )
    assert warnings == []
    assert api.applied(stream(document)) == item["tenant"]


def test_tenants_are_matched_on_project_and_name_and_the_spec_is_replaced(api, name):
    made = api.create(name, spec=specs.network(certSANs=["a.test"]), labels={"a": "1"}, externalId="17")
    text = stream(resource(name, deployment(replicas=3), labels={"b": "2"}))

    assert actions(api.apply(text, dryRun=True)) == ["updated"]
    assert [actions(api.apply(text, project=project)) for project in ("default", "other", "default")] == [
        ["updated"],
        ["created"],
        ["unchanged"],
    ]

    now = api.read(made)
    assert (now["spec"], now["labels"], now["externalId"]) == (deployment(replicas=3), {"a": "1", "b": "2"}, "17")
    assert now["generation"] == 2
    assert api.applied(text, plan="complete")["plan"] == "complete"
    api.remove(made)
    assert expect(api.apply(text), 409)["reason"] == "TenantDeleting"


def test_an_upload_is_all_or_nothing_and_names_every_fault(api, name):
    kept = api.create(name)
    lacking = {"dataStore": "bronze", "kubernetes": {"version": "v1.26.0"}}
    good = [resource(name, deployment(replicas=5)), resource(f"{name}-new")]

    found = faults(api.apply(stream(*good, resource("a", lacking), resource("b", specs.network(port=10257)))))

    assert found == {
        "documents[2].spec.kubernetes.version": "v1.26.0 is not on offer; on offer: v1.33.4, v1.34.3, v1.35.0",
        "documents[2].spec.dataStore": "'bronze' does not exist; on offer: etcd, spare",
        "documents[3].spec.networkProfile.port": "is used by the controller manager or the scheduler",
    }
    routed = {"controlPlane": {"ingress": {"hostname": f"{name}.test"}}}
    clash = expect(api.apply(stream(*good, resource("a", routed), resource("b", routed))), 409)
    assert clash["errors"][0]["field"] == "documents[3].spec.controlPlane.ingress.hostname"
    assert (api.read(kept), api.tenants(name=f"{name}-new")) == (kept, [])


def test_racing_uploads_make_each_tenant_once(api, name):
    documents = [resource(f"{name}-{n}") for n in range(4)]

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda n: actions(api.apply(stream(*documents[:: 1 if n % 2 else -1]))), range(6)))

    assert sorted(answers) == [["created"] * 4] + [["unchanged"] * 4] * 5


def test_an_idempotency_key_gets_the_first_answer(api, name):
    def post(text):
        return api.post("/manifests", content=text, headers={"Idempotency-Key": name})

    assert actions(post(stream(resource(name)))) == actions(post(stream(resource(name)))) == ["created"]
    assert expect(post(stream(resource("other"))), 422)["reason"] == "IdempotencyKeyReused"


def test_files_go_to_the_tenants_that_use_them(api, name):
    text = stream(
        config_map("conf", "one", namespace="one"),
        config_map("conf", "two", namespace="two"),
        resource(f"{name}-a", mounting("conf"), namespace="one"),
        resource(f"{name}-b", mounting("conf"), namespace="two"),
        resource(f"{name}-c", mounting("absent"), namespace="two"),
    )

    answer = expect(api.apply(text), 202)

    assert [item["tenant"]["files"]["configMaps"] for item in answer["items"]] == [
        {"conf": {"data": {"k": "one"}}},
        {"conf": {"data": {"k": "two"}}},
        {},
    ]
    (warning,) = answer["warnings"]
    assert warning.startswith("documents[4]: the ConfigMap 'absent'")


@pytest.mark.parametrize(
    ("documents", "field", "cause"),
    [
        ([], "body", "holds no TenantControlPlane"),
        (["text"], "documents[0]", "must be an object"),
        (
            [resource("a") | {"kind": "KubeconfigGenerator"}],
            "documents[0].kind",
            "apply it there with kubectl",
        ),
        ([resource("a") | {"kind": "Pod"}], "documents[0].kind", "Pod cannot be applied"),
        ([resource("a") | {"apiVersion": "v1"}], "documents[0].apiVersion", "kamaji.clastix.io/v1alpha1"),
        ([resource("a") | {"sepc": {}}], "documents[0].sepc", "did you mean 'spec'?"),
        ([resource("a", lables={})], "documents[0].metadata.lables", "did you mean 'labels'?"),
        ([resource("a", labels={"a": 1})], "documents[0].metadata.labels.a", "must be text"),
        ([resource("1st")], "documents[0].metadata.name", "starting with a letter"),
        ([resource("a"), resource("a", namespace="b")], "documents[1].metadata.name", "also the name of documents[0]"),
        ([resource("a", {"service": {}})], "documents[0].spec.service", "belongs under controlPlane"),
        (
            [resource("a", {"dataStoreOverrides": [{"resource": "events", "dataStore": "spare"}]})],
            "documents[0].spec.dataStoreOverrides[0].resource",
            "such as /events",
        ),
        ([resource("a"), resource("b"), config_map("c")], "documents[2]", "uses the ConfigMap 'c'"),
        ([resource("a"), config_map("c", 1)], "documents[1].data.k", "put it in quotes"),
        ([resource(f"a{n}") for n in range(101)], "documents[100].kind", "can hold 100"),
    ],
)
def test_a_bad_document_is_refused_by_its_place(api, documents, field, cause):
    ((path, message),) = faults(api.apply(stream(*documents))).items()

    assert (path, cause in message) == (field, True), message


def test_a_bomb_deep_nesting_and_a_large_body_are_refused(api, rpc):
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))

    assert faults(api.apply(bomb)) == rpc.refusal("ApplyManifests", manifests=bomb).faults
    assert faults(api.apply(bomb)) == {"body": "holds more than 20000 values"}
    assert faults(api.apply("{a: " * 100_000)) == {"body": "is nested more than 32 levels deep"}
    assert expect(api.apply("#" * (2**20 + 1)), 413)["reason"] == "BodyTooLarge"


def test_old_spellings_are_converted_with_a_warning_each(api, name):
    konnectivity = {"proxyPort": 8999, "proxyHost": "a", "serverImage": "r.test/server", "agentImage": "r.test/agent"}
    old = {
        "networkProfile": {"domain": "old.test"},
        "controlPlane": {"ingress": {"enabled": True}},
        "addons": {
            "coreDNS": {"enabled": False},
            "kubeProxy": {"enabled": True, "imageOverride": "r.test:5000/k8s/kube-proxy:v1.34.0"},
            "konnectivity": konnectivity | {"version": "v0.1.0", "resources": {"limits": {"cpu": 1}}},
        },
    }

    answer = expect(api.apply(stream(resource(name, old, namespace="team"))), 202)

    assert answer["items"][0]["tenant"]["spec"] == {
        "networkProfile": {"certSANs": [f"{name}.old.test"]},
        "controlPlane": {"ingress": {"hostname": f"{name}.team.old.test"}},
        "addons": {
            "kubeProxy": {"imageRepository": "r.test:5000/k8s", "imageTag": "v1.34.0"},
            "konnectivity": {
                "server": {
                    "port": 8999,
                    "image": "r.test/server",
                    "version": "v0.1.0",
                    "resources": {"limits": {"cpu": 1}},
                },
                "agent": {"image": "r.test/agent", "version": "v0.1.0"},
            },
        },
    }
    assert sum("is an old spelling" in warning for warning in answer["warnings"]) == 11


@pytest.mark.parametrize("form", ["yaml", "json"])
def test_an_export_imports_to_the_same_spec(api, rpc, name, form):
    made = api.create(name, plan="large", spec=specs.EXTENDED, files=specs.FILES, labels={"a": "1e3"}, externalId="y")

    exported = api.get(f"/tenants/{made['id']}/manifest", headers={"Accept": f"application/{form}"})

    assert exported.headers["Content-Type"] == f"application/{form}"
    assert rpc("GetTenantManifest", id=made["id"], format=form)["manifest"] == exported.text
    assert api.applied(exported.text) == made
    (item,) = rpc("ApplyManifests", manifests=exported.text, project="other")["items"]
    copy = api.read(item["tenant"])
    assert [copy[key] for key in ("effectiveSpec", "plan", "labels", "externalId")] == [
        made[key] for key in ("effectiveSpec", "plan", "labels", "externalId")
    ]
    assert (copy["spec"], copy["files"]["configMaps"]) == (made["effectiveSpec"], specs.FILES["configMaps"])


def test_a_manifest_with_no_count_keeps_a_scale(api, name):
    scaled = api.scale(api.applied(stream(resource(name))), 3)

    assert api.applied(stream(resource(name))) == scaled


def test_a_file_goes_with_the_spec_that_used_it(api, name):
    made = api.applied(stream(resource(name, mounting("one")), config_map("one"), config_map("kube-root-ca.crt")))
    api.change(made, files={"configMaps": {"by-hand": {}}})

    replaced = api.applied(stream(resource(name, mounting("two")), config_map("two")))

    assert replaced["files"]["configMaps"].keys() == {"two", "by-hand"}
    clash = faults(api.apply(stream(resource(name), config_map(f"{name}-kubeadmconfig"))))
    assert list(clash) == ["documents[1].metadata.name"]


def test_two_tenants_can_swap_hostnames_and_keep_them(api, name):
    def routed(*hosts):
        specs = ({"controlPlane": {"ingress": {"hostname": f"{host}.{name}.test"}}} for host in hosts)
        return stream(*(resource(f"{name}-{number}", spec) for number, spec in enumerate(specs)))

    assert [actions(api.apply(routed(*hosts))) for hosts in ("ab", "ba", "ba")][1:] == [
        ["updated"] * 2,
        ["unchanged"] * 2,
    ]
    assert expect(api.apply(routed("a"), project="other"), 409)["reason"] == "HostnameTaken"


def test_a_creation_beside_an_upload_gets_an_answer_and_no_deadlock(api, name):
    spec = specs.service(serviceType="NodePort") | specs.network(address="192.0.2.1")
    names = [f"{name}-{number}" for number in range(8)]

    with ThreadPoolExecutor(9) as pool:
        upload = pool.submit(api.apply, stream(*(resource(each, spec) for each in names)))
        created = pool.map(lambda each: api.post("/tenants", json={"name": each, "spec": spec}), reversed(names))

    assert {answer.status_code for answer in created} <= {202, 409}
    assert len(actions(upload.result())) == 8
