from typing import get_args

import pytest
from pydantic import BaseModel

from planeyard.v1 import credentials_pb2, tenants_pb2
from planeyard_core.models.credential import CredentialCreate, IssuedCredential
from planeyard_core.models.tenant import TenantCreate, TenantPage, TenantQuery


def model_paths(annotation, prefix=""):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for field in annotation.model_fields.values():
            yield prefix + field.alias
            yield from model_paths(field.annotation, f"{prefix}{field.alias}.")
    for argument in get_args(annotation):
        yield from model_paths(argument, prefix)


def message_paths(descriptor, prefix=""):
    for field in descriptor.fields:
        yield prefix + field.json_name
        inner = field.message_type
        if inner and inner.full_name.startswith("planeyard.") and not inner.GetOptions().map_entry:
            yield from message_paths(inner, f"{prefix}{field.json_name}.")


@pytest.mark.parametrize(
    ("model", "message", "envelope"),
    [
        (TenantPage, tenants_pb2.ListTenantsResponse, set()),
        (TenantQuery, tenants_pb2.ListTenantsRequest, set()),
        (TenantCreate, tenants_pb2.CreateTenantRequest, {"dryRun", "idempotencyKey"}),
        (IssuedCredential, credentials_pb2.Credential, set()),
        (CredentialCreate, credentials_pb2.CreateCredentialRequest, {"tenantId", "dryRun", "idempotencyKey"}),
    ],
)
def test_the_protos_have_exactly_the_fields_of_the_models(model, message, envelope):
    assert set(message_paths(message.DESCRIPTOR)) == set(model_paths(model)) | envelope
