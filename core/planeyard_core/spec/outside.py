"""The address and the CAs of a server that a tenant's API server calls, in a form that it is sure to start with."""

import re
from ipaddress import IPv6Address
from typing import Annotated

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding
from pydantic import AfterValidator, Field, StrictStr

_HOST = r"[-_A-Za-z0-9.]+|\[(?P<address>[0-9a-fA-F:]+)\]"
_URL = re.compile(rf"https://({_HOST})(:(?P<port>[0-9]{{1,5}}))?(/([-A-Za-z0-9._~!$&'()*+,;=:@/]|%[0-9a-fA-F]{{2}})*)?")
_PEM_BLOCK = re.compile("-----BEGIN (.*?)-----")


def _https_url(text: str) -> str:
    if not (found := _URL.fullmatch(url := text.strip())):
        raise ValueError("must be an https URL with no login, query or fragment, such as https://example.com/path")
    if not 1 <= int(found["port"] or 443) <= 65535:
        raise ValueError("must have a port from 1 to 65535, or none")
    try:
        IPv6Address(found["address"] or "::")
    except ValueError:
        raise ValueError("must have an IPv6 address between its brackets") from None
    return url


def _ca_bundle(text: str) -> str:
    """Writes the certificates anew, since Go's reader is stricter about the text around them than people are."""
    if set(_PEM_BLOCK.findall(text)) - {"CERTIFICATE"}:
        raise ValueError("must hold only certificates. A private key does not belong here")
    try:
        found = x509.load_pem_x509_certificates(text.encode())
        # These are parsed only when they are read, and Go refuses a certificate over any of them.
        parts = [(one.serial_number, one.public_key(), one.extensions) for one in found]
        is_sound = all(serial >= 0 for serial, _, _ in parts)
    except (ValueError, x509.DuplicateExtension, x509.InvalidVersion, UnsupportedAlgorithm):
        is_sound = False
    if not is_sound:
        raise ValueError("must be one or more valid certificates in PEM, and not in base64")
    return "".join(one.public_bytes(Encoding.PEM).decode() for one in found)


HttpsUrl = Annotated[StrictStr, Field(max_length=2048), AfterValidator(_https_url)]
CaBundle = Annotated[StrictStr, Field(max_length=64 * 1024), AfterValidator(_ca_bundle)]
