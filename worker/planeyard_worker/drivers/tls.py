"""Builds the TLS context for a connection to a datastore."""

import ssl

from planeyard_core.pki.certificates import KeyPair
from planeyard_worker.memory_file import MemoryFile


def tls_context(ca_bundle: str, login: KeyPair | None) -> ssl.SSLContext | None:
    if not ca_bundle:
        return None
    # The default context would trust public CAs too.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=ca_bundle)
    if login:
        file = MemoryFile(f"{login.certificate}\n{login.private_key}")
        context.load_cert_chain(file.path)
    return context
