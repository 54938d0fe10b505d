"""The Secrets with which the API server, or kine, logs in to the datastore."""

from planeyard_core.datastores.drivers import TenantLogin
from planeyard_core.pki.certificates import Subject
from planeyard_core.pki.identity import Identity, Keys
from planeyard_worker.components.component import Component
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint, Storage
from planeyard_worker.render.certificates import IssuerAndSubject, LeafName
from planeyard_worker.render.secrets import X509, Part, Secrets, pair_files, secret

KINE_ENDPOINT = "KINE_ENDPOINT"


class DataStoreLogin(Component):
    def certificates(
        self, blueprint: Blueprint, addresses: Addresses, identity: Identity
    ) -> dict[str, IssuerAndSubject]:
        issuer = blueprint.storage.access.issuer
        return {LeafName.DATASTORE: (issuer, Subject(blueprint.storage.user))} if issuer else {}

    def secrets(self, blueprint: Blueprint, addresses: Addresses, keys: Keys) -> Secrets:
        storage = blueprint.storage
        files = {"ca.crt": storage.access.ca_bundle} if storage.access.ca_bundle else {}
        if pair := storage.client_certificate(keys.leaves.get(LeafName.DATASTORE)):
            files |= pair_files("server", pair)
        return {
            **secret(blueprint, Part.DATASTORE_CONFIG, _config(storage, keys.identity.datastore_password)),
            **secret(blueprint, Part.DATASTORE_CERTIFICATE, files, X509),
        }


def _config(storage: Storage, own_password: str) -> dict[str, str]:
    user, password = storage.login(own_password)
    address = storage.access.endpoints[0] if storage.uses_kine and storage.access.endpoints else ""
    config = {"DB_CONNECTION_STRING": address, "DB_SCHEMA": storage.name, "DB_USER": user, "DB_PASSWORD": password}
    if storage.capabilities.tenant_login == TenantLogin.SHARED:
        # The checksum is public, and the store's password may be short.
        config["CHECKSUM_SALT"] = own_password
    if storage.uses_kine:
        config[KINE_ENDPOINT] = storage.kine_endpoint(password)
    return config
