"""Renders kube-scheduler."""

from planeyard_core.models.base import Document
from planeyard_core.pki.identity import Identity, Keys
from planeyard_core.spec import reserved
from planeyard_worker.components.component import Component
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import CLIENTS, IssuerAndSubject, LeafName
from planeyard_worker.render.containers import program_container
from planeyard_worker.render.flags import client_flags, election_flags, join_flags
from planeyard_worker.render.secrets import KUBECONFIG, Part, Secrets, kubeconfig_of, secret
from planeyard_worker.render.volumes import projected_volume, read_only_mounts, secret_files

_KUBECONFIG_FILE = "scheduler.conf"
_USER = CLIENTS[LeafName.SCHEDULER]


class Scheduler(Component):
    def certificates(
        self, blueprint: Blueprint, addresses: Addresses, identity: Identity
    ) -> dict[str, IssuerAndSubject]:
        return {LeafName.SCHEDULER: (identity.issuer, _USER)}

    def secrets(self, blueprint: Blueprint, addresses: Addresses, keys: Keys) -> Secrets:
        login = kubeconfig_of(blueprint, keys, LeafName.SCHEDULER, _USER.common_name)
        return secret(blueprint, Part.SCHEDULER_KUBECONFIG, {_KUBECONFIG_FILE: login}, KUBECONFIG)

    def containers(self, blueprint: Blueprint, addresses: Addresses) -> list[Document]:
        mounts = read_only_mounts({reserved.CONFIG_FOLDER: reserved.SCHEDULER_VOLUME})
        return [program_container(blueprint, reserved.SCHEDULER, _arguments(blueprint), mounts)]

    def volumes(self, blueprint: Blueprint) -> list[Document]:
        login = secret_files(blueprint, Part.SCHEDULER_KUBECONFIG, _KUBECONFIG_FILE)
        return [
            projected_volume(
                reserved.SCHEDULER_VOLUME,
                login,
                secret_files(blueprint, Part.CA, "ca.crt", folder=f"{reserved.OWN_FOLDER}/"),
            )
        ]


def _arguments(blueprint: Blueprint) -> list[str]:
    # Without this the scheduler holds its health port back until the API server has answered.
    flags = client_flags(_KUBECONFIG_FILE) | {"authentication-skip-lookup": "true"}
    flags["client-ca-file"] = f"{reserved.CONFIG_FOLDER}/{reserved.OWN_FOLDER}/ca.crt"
    given = blueprint.spec.control_plane.deployment.extra_args.scheduler
    return join_flags(flags | election_flags(given), given)
