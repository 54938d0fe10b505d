"""Renders the file that tells the API server how to dial others."""

import json
from collections.abc import Mapping

from planeyard_core.models.base import Document
from planeyard_core.spec import reserved
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.secrets import config_map


def egress_config(blueprint: Blueprint, connections: Mapping[str, Document]) -> Document:
    config = {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": name, "connection": connection} for name, connection in connections.items()],
    }
    return config_map(blueprint, reserved.EGRESS_CONFIG, {reserved.EGRESS_FILE: json.dumps(config)})


def egress_volume(blueprint: Blueprint) -> Document:
    return {"name": reserved.EGRESS_VOLUME, "configMap": {"name": blueprint.name_of(reserved.EGRESS_CONFIG)}}
