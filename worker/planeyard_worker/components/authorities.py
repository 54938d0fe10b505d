"""The two CAs and the service-account key, each with its successor or predecessor during a rotation."""

from planeyard_core.models.base import Document
from planeyard_core.pki.certificates import KeyPair, certificates_in
from planeyard_core.pki.identity import Keys
from planeyard_core.spec import reserved
from planeyard_core.spec.rules.pod import mounted_volumes
from planeyard_worker.components.component import Component
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.secrets import Part, Secrets, pair_files, secret
from planeyard_worker.render.volumes import projected_volume, secret_files


class Authorities(Component):
    def secrets(self, blueprint: Blueprint, addresses: Addresses, keys: Keys) -> Secrets:
        identity, ca = keys.identity, keys.identity.cas[0]
        # The controller manager signs with `tls.crt`, and refuses a file that holds more than one certificate.
        signer = KeyPair(certificates_in(ca.certificate)[0], ca.private_key)
        authority = {"ca.crt": identity.ca_bundle, "ca.key": ca.private_key, **pair_files("tls", signer)}
        front_proxy = {
            "front-proxy-ca.crt": identity.front_proxy_bundle,
            "front-proxy-ca.key": identity.front_proxy_cas[0].private_key,
        }
        signing = {
            "sa.pub": identity.public_signing_keys,
            "sa.key": identity.service_account_keys[0].private_key,
        }
        return {
            **secret(blueprint, Part.CA, authority),
            **secret(blueprint, Part.FRONT_PROXY_CA, front_proxy),
            **secret(blueprint, Part.SERVICE_ACCOUNT, signing),
        }

    def volumes(self, blueprint: Blueprint) -> list[Document]:
        mounted = mounted_volumes(blueprint.spec.control_plane.deployment)
        aliases = [name for name in reserved.CA_VOLUME_ALIASES if name in mounted]
        certificate = secret_files(blueprint, Part.CA, "ca.crt")
        return [projected_volume(name, certificate) for name in (reserved.CA_VOLUME, *aliases)]
