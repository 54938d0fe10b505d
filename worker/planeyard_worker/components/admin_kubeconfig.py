"""The Secret with the admin kubeconfigs. No pod mounts it; the workers and Cluster API use it."""

from planeyard_core.pki.identity import Identity, Keys
from planeyard_worker.components.component import Component
from planeyard_worker.render.addresses import Addresses, admin_servers
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import CLIENTS, IssuerAndSubject, LeafName
from planeyard_worker.render.secrets import KUBECONFIG, Part, Secrets, kubeconfig_of, secret

ADMIN_LEAVES = (LeafName.ADMIN, LeafName.SUPER_ADMIN)


class AdminKubeconfig(Component):
    def certificates(
        self, blueprint: Blueprint, addresses: Addresses, identity: Identity
    ) -> dict[str, IssuerAndSubject]:
        return {leaf: (identity.issuer, CLIENTS[leaf]) for leaf in ADMIN_LEAVES}

    def secrets(self, blueprint: Blueprint, addresses: Addresses, keys: Keys) -> Secrets:
        files = {
            f"{leaf}.{suffix}": kubeconfig_of(blueprint, keys, leaf, CLIENTS[leaf].common_name, *server)
            for leaf in ADMIN_LEAVES
            for suffix, server in admin_servers(blueprint, addresses).items()
        }
        return secret(blueprint, Part.ADMIN_KUBECONFIG, files, KUBECONFIG)
