"""The protos, the CRD and the field reference each have every field of the models."""

import re
from pathlib import Path
from typing import get_args

import pytest
import yaml
from pydantic import BaseModel

from planeyard.v1 import (
    api_keys_pb2,
    backups_pb2,
    clusters_pb2,
    credentials_pb2,
    datastores_pb2,
    events_pb2,
    inspections_pb2,
    join_tokens_pb2,
    manifests_pb2,
    operations_pb2,
    plans_pb2,
    projects_pb2,
    rollouts_pb2,
    tenants_pb2,
    usage_pb2,
    versions_pb2,
    webhooks_pb2,
)
from planeyard_core.access.schemas import ApiKeyCreate, ApiKeyQuery, IssuedApiKey, Revocation
from planeyard_core.backups.schemas import BackupCreate, BackupPage, BackupQuery, Recover, Restore
from planeyard_core.clusters.schemas import ClusterCreate, ClusterPage
from planeyard_core.credentials.schemas import CredentialCreate, IssuedCredential, IssuedJoinToken, JoinTokenCreate
from planeyard_core.datastores.schemas import DataStoreCreate, DataStorePage, DataStoreResourceStatus
from planeyard_core.datastores.spec import DataStoreSpec
from planeyard_core.events.schemas import EventFilters, EventPage, EventQuery
from planeyard_core.inspections.schemas import Log, LogQuery, NodePage, NodeQuery
from planeyard_core.manifests.schemas import AppliedManifests, ExportOptions, ManifestOptions
from planeyard_core.operations.schemas import OperationPage, OperationQuery
from planeyard_core.plans.schemas import PlanCreate, PlanPage
from planeyard_core.projects.schemas import ProjectCreate, ProjectPage, ProjectQuery
from planeyard_core.rollouts.schemas import (
    ClusterDrain,
    DataStoreDrain,
    Resumption,
    RolloutCreate,
    RolloutPage,
    RolloutQuery,
    RolloutTenantPage,
    RolloutTenantQuery,
)
from planeyard_core.rotations.schemas import Rotation
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.generator import GeneratorSpec, GeneratorStatus
from planeyard_core.spec.resource import TenantControlPlaneStatus
from planeyard_core.tenants.schemas import Relocation, TenantCreate, TenantPage, TenantQuery, Transfer
from planeyard_core.usage.schemas import UsageFilters, UsagePage, UsageQuery, UsageTotals
from planeyard_core.versions.schemas import VersionCreate, VersionPage
from planeyard_core.webhooks.schemas import DeliveryPage, DeliveryQuery, WebhookCreate, WebhookWithSecret

ROOT = Path(__file__).parents[3]


def model_fields(annotation, prefix=""):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for field in annotation.model_fields.values():
            yield prefix + field.alias, annotation
            yield from model_fields(field.annotation, f"{prefix}{field.alias}.")
    for argument in get_args(annotation):
        yield from model_fields(argument, prefix)


def model_paths(model):
    return {path for path, _ in model_fields(model)}


def message_paths(descriptor, prefix=""):
    for field in descriptor.fields:
        yield prefix + field.json_name.replace("targetPortName", "targetPort")
        inner = field.message_type
        if inner and inner.GetOptions().map_entry:
            inner = inner.fields_by_name["value"].message_type
        if inner and inner.full_name.startswith("planeyard."):
            yield from message_paths(inner, f"{prefix}{field.json_name}.")


def schema_paths(schema, prefix=""):
    for name, inner in schema.get("items", schema).get("properties", {}).items():
        yield prefix + name
        yield from schema_paths(inner, f"{prefix}{name}.")


def never_returned(tenant):
    return {f"{tenant}.files.secrets.data", f"{tenant}.files.secrets.stringData"}


@pytest.mark.parametrize(
    ("model", "message", "beside"),
    [
        (TenantPage, tenants_pb2.ListTenantsResponse, never_returned("items")),
        (TenantQuery, tenants_pb2.ListTenantsRequest, set()),
        (TenantCreate, tenants_pb2.CreateTenantRequest, {"dryRun", "idempotencyKey", "files.secrets.keys"}),
        (IssuedCredential, credentials_pb2.Credential, set()),
        (CredentialCreate, credentials_pb2.CreateCredentialRequest, {"tenantId", "dryRun", "idempotencyKey"}),
        (IssuedJoinToken, join_tokens_pb2.JoinToken, set()),
        (JoinTokenCreate, join_tokens_pb2.CreateJoinTokenRequest, {"tenantId", "dryRun", "idempotencyKey"}),
        (ManifestOptions, manifests_pb2.ApplyManifestsRequest, {"manifests", "dryRun", "idempotencyKey"}),
        (AppliedManifests, manifests_pb2.ApplyManifestsResponse, never_returned("items.tenant")),
        (DataStoreCreate, datastores_pb2.CreateDataStoreRequest, {"dryRun", "idempotencyKey"}),
        (DataStorePage, datastores_pb2.ListDataStoresResponse, set()),
        (ExportOptions, manifests_pb2.GetTenantManifestRequest, {"id"}),
        (BackupPage, backups_pb2.ListBackupsResponse, set()),
        (BackupQuery, backups_pb2.ListBackupsRequest, set()),
        (BackupCreate, backups_pb2.CreateBackupRequest, {"tenantId", "dryRun", "idempotencyKey"}),
        (Restore, tenants_pb2.RestoreTenantRequest, {"id", "etag", "dryRun"}),
        (Rotation, tenants_pb2.RotateTenantRequest, {"id", "etag", "dryRun"}),
        (Revocation, api_keys_pb2.RevokeApiKeyRequest, {"id", "dryRun"}),
        (LogQuery, inspections_pb2.GetLogsRequest, {"tenantId"}),
        (Log, inspections_pb2.GetLogsResponse, set()),
        (NodeQuery, inspections_pb2.ListNodesRequest, {"tenantId"}),
        (NodePage, inspections_pb2.ListNodesResponse, set()),
        (ProjectPage, projects_pb2.ListProjectsResponse, set()),
        (ProjectQuery, projects_pb2.ListProjectsRequest, set()),
        (ProjectCreate, projects_pb2.CreateProjectRequest, {"dryRun", "idempotencyKey"}),
        (PlanPage, plans_pb2.ListPlansResponse, never_returned("items")),
        (PlanCreate, plans_pb2.CreatePlanRequest, {"dryRun", "idempotencyKey", "files.secrets.keys"}),
        (IssuedApiKey, api_keys_pb2.ApiKey, set()),
        (ApiKeyQuery, api_keys_pb2.ListApiKeysRequest, set()),
        (ApiKeyCreate, api_keys_pb2.CreateApiKeyRequest, {"dryRun", "idempotencyKey"}),
        (EventPage, events_pb2.ListEventsResponse, set()),
        (EventQuery, events_pb2.ListEventsRequest, set()),
        (EventFilters, events_pb2.WatchEventsRequest, set()),
        (WebhookWithSecret, webhooks_pb2.Webhook, set()),
        (WebhookCreate, webhooks_pb2.CreateWebhookRequest, {"dryRun", "idempotencyKey"}),
        (DeliveryPage, webhooks_pb2.ListDeliveriesResponse, set()),
        (DeliveryQuery, webhooks_pb2.ListDeliveriesRequest, {"id"}),
        (UsagePage, usage_pb2.ListUsageResponse, set()),
        (UsageQuery, usage_pb2.ListUsageRequest, set()),
        (UsageFilters, usage_pb2.ExportUsageRequest, set()),
        (UsageFilters, usage_pb2.GetUsageTotalsRequest, set()),
        (UsageTotals, usage_pb2.GetUsageTotalsResponse, set()),
        (ClusterPage, clusters_pb2.ListClustersResponse, {"items.kubeconfig"}),
        (ClusterCreate, clusters_pb2.CreateClusterRequest, {"dryRun", "idempotencyKey"}),
        (ClusterDrain, clusters_pb2.DrainClusterRequest, {"id", "dryRun", "idempotencyKey"}),
        (DataStoreDrain, datastores_pb2.DrainDataStoreRequest, {"id", "dryRun", "idempotencyKey"}),
        (Relocation, tenants_pb2.RelocateTenantRequest, {"id", "etag", "dryRun"}),
        (Recover, backups_pb2.RecoverBackupRequest, {"id", "dryRun"}),
        (OperationPage, operations_pb2.ListOperationsResponse, set()),
        (OperationQuery, operations_pb2.ListOperationsRequest, set()),
        (RolloutPage, rollouts_pb2.ListRolloutsResponse, set()),
        (RolloutQuery, rollouts_pb2.ListRolloutsRequest, set()),
        (RolloutCreate, rollouts_pb2.CreateRolloutRequest, {"dryRun", "idempotencyKey"}),
        (RolloutTenantPage, rollouts_pb2.ListRolloutTenantsResponse, set()),
        (RolloutTenantQuery, rollouts_pb2.ListRolloutTenantsRequest, {"id"}),
        (Transfer, tenants_pb2.TransferTenantRequest, {"id", "etag", "dryRun"}),
        (Resumption, rollouts_pb2.ResumeRolloutRequest, {"id", "etag", "dryRun"}),
        (VersionPage, versions_pb2.ListVersionsResponse, set()),
        (VersionCreate, versions_pb2.CreateVersionRequest, {"dryRun", "idempotencyKey"}),
    ],
)
def test_the_protos_have_exactly_the_fields_of_the_models(model, message, beside):
    assert set(message_paths(message.DESCRIPTOR)) == model_paths(model) | beside


def test_the_crd_has_exactly_the_fields_of_the_models():
    crds = yaml.load_all((ROOT / "deploy/crds.yaml").read_text(), yaml.CSafeLoader)
    tenant, store, generator = (crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] for crd in crds)

    assert set(schema_paths(tenant["spec"])) == model_paths(TenantControlPlaneSpec)
    assert set(schema_paths(tenant["status"])) == model_paths(TenantControlPlaneStatus)
    assert set(schema_paths(store["spec"])) == model_paths(DataStoreSpec)
    assert set(schema_paths(store["status"])) == model_paths(DataStoreResourceStatus)
    assert set(schema_paths(generator["spec"])) == model_paths(GeneratorSpec)
    assert set(schema_paths(generator["status"])) == model_paths(GeneratorStatus)


def test_the_field_reference_describes_exactly_the_fields_of_the_models():
    sections = re.findall(r"(?ms)^## (\w+)$(.*?)(?=^## |\Z)", (ROOT / "docs/reference/fields.md").read_text())

    described = {(name, field) for name, text in sections for field in re.findall(r"(?m)^\| `(\w+)` .*\. \|$", text)}

    fields = model_fields(TenantControlPlaneSpec | DataStoreSpec | GeneratorSpec)
    assert described == {(model.__name__, path.rpartition(".")[2]) for path, model in fields}
