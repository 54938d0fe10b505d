"""Builds the TLS context for a connection to a datastore or a tenant."""

import ssl

from planeyard_core.pki.certificates import KeyPair
from planeyard_worker.memory_file import MemoryFile


def tls_context(ca_bundle: str, login: KeyPair | None) -> ssl.SSLContext | None:
    return trusting(ca_bundle, login) if ca_bundle else None


def trusting(ca_bundle: str | None, login: KeyPair | None) -> ssl.SSLContext:
    """The public CAs are trusted only if `ca_bundle` is None."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if ca_bundle is None:
        context.load_default_certs()
    else:
        context.load_verify_locations(cadata=ca_bundle)
    if login:
        file = MemoryFile(f"{login.certificate}\n{login.private_key}")
        context.load_cert_chain(file.path)
    return context
