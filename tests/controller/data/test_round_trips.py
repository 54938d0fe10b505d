import json
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, given, settings

from planeyard.v1 import tenants_pb2
from planeyard_api.grpc.requests import to_document
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_worker.kube import kinds
from planeyard_worker.render.resource import render_resource
from tests.support.clients.grpc_client import Rpc
from tests.support.clients.rest import Rest, expect
from tests.support.servers.processes import api_process
from tests.support.strategies import valid_specs


@pytest.fixture
def clients(store, tmp_path):
    store.seed({"projects": ["other"], "versions": ["v1.33.4", "v1.35.0"]})
    with api_process(store, tmp_path) as server, Rest(server.url, server.token) as api:
        yield api, Rpc(server.grpc_address, server.token)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(valid_specs)
def test_a_spec_survives_rest_grpc_the_resource_and_a_manifest(clients, cluster, spec):
    api, rpc = clients
    name = f"t{uuid4().hex}"
    made = api.create(name, spec=spec)
    assert json.dumps(made["spec"], sort_keys=True) == json.dumps(spec, sort_keys=True).replace(" 0.25", ' "0.25"')

    request = tenants_pb2.GetTenantRequest(id=made["id"]).SerializeToString()
    method = rpc.channel.unary_unary("/planeyard.v1.TenantService/GetTenant")
    message = tenants_pb2.GetTenantResponse.FromString(method(request, metadata=rpc.metadata)).tenant
    twin = rpc("CreateTenant", name=name, project="other", spec=message.spec)["tenant"]
    assert api.read(twin)["spec"] == made["spec"]

    effective = TenantControlPlaneSpec.parse(to_document(message.effective_spec))
    resource = render_resource(made["id"], "default", name, effective)
    options = {"dryRun": "All", "fieldValidation": "Strict"}
    served = cluster.client.call("POST", kinds.TENANT_CONTROL_PLANE.path("default"), resource, query=options)
    assert served["spec"] == made["effectiveSpec"]

    for text in (json.dumps(served), api.get(f"/tenants/{made['id']}/manifest").text):
        assert [item["action"] for item in expect(api.apply(text), 202)["items"]] == ["unchanged"]
