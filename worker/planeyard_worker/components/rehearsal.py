"""Keeps the API server of a rehearsal's clone from dialling the owner's webhooks, even where no policy is enforced."""

from planeyard_core.models.base import Document
from planeyard_core.spec import reserved
from planeyard_worker.components.component import Component
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.egress_selector import egress_config, egress_volume

# Nothing listens here. All that the API server dials, but for its datastore, goes through one of the two selections.
_NOWHERE = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": f"{reserved.EGRESS_FOLDER}/nowhere"}}}


class Rehearsal(Component):
    def is_enabled(self, blueprint: Blueprint) -> bool:
        return blueprint.is_rehearsal

    def config_maps(self, blueprint: Blueprint, addresses: Addresses) -> list[Document]:
        return [egress_config(blueprint, dict.fromkeys(("cluster", "controlplane"), _NOWHERE))]

    def volumes(self, blueprint: Blueprint) -> list[Document]:
        return [egress_volume(blueprint)]
