"""Adds to the OpenAPI document what FastAPI cannot derive from the routes."""

from planeyard_api.rest.authentication import OPEN_PATHS
from planeyard_api.rest.problems import MEDIA_TYPE
from planeyard_core.models.base import Document
from planeyard_core.spec import TenantControlPlaneSpec

_OPEN_ENUMS = ("OperationKind", "Phase")


def finish_openapi(document: Document) -> None:
    document["components"]["securitySchemes"] = {"apiKey": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            if path not in OPEN_PATHS:
                operation["security"] = [{"apiKey": []}]
            _remove_null_types(operation)
            for status, response in operation["responses"].items():
                if int(status) >= 400:
                    response["content"] = {MEDIA_TYPE: response["content"]["application/json"]}

    # Generated clients send the defaults that they see, and in a spec those would override the plan.
    schemas = document["components"]["schemas"]
    for schema in schemas.values():
        # Later releases add values, which a generated client must not refuse.
        if schema.get("title") in _OPEN_ENUMS:
            schema["description"] = f"One of {', '.join(schema.pop('enum'))}. Later releases may add others."
        for field in schema.get("properties", {}).values():
            if isinstance(field.get("default"), dict):
                del field["default"]
    for name in (TenantControlPlaneSpec.__name__, *TenantControlPlaneSpec.model_json_schema()["$defs"]):
        for field in schemas[name]["properties"].values():
            field.pop("default", None)


def _remove_null_types(operation: Document) -> None:
    """An optional parameter or body is absent, never null. Generated clients stumble over the choice."""
    bodies = operation.get("requestBody", {}).get("content", {}).values()
    for holder in (*operation.get("parameters", ()), *bodies):
        schema = holder["schema"]
        if len(kinds := [kind for kind in schema.get("anyOf", ()) if kind != {"type": "null"}]) == 1:
            holder["schema"] = kinds[0]
