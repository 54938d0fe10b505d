"""RSA keys and certificates as kubeadm makes them, written without Planeyard's own code for that."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from ipaddress import ip_address
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from planeyard_core.pki.certificates import KeyPair

PEM = serialization.Encoding.PEM
_Key = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey


def new_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)


# Making a key is slow, and nothing here depends on the leaves' keys being different.
_leaf_key = cache(new_key)


def key_text(key: _Key) -> str:
    return key.private_bytes(PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()).decode()


def public_text(key: rsa.RSAPrivateKey) -> str:
    return key.public_key().public_bytes(PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def _name(common_name: str, group: str | None = None) -> x509.Name:
    groups = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group)] if group else []
    return x509.Name([*groups, x509.NameAttribute(NameOID.COMMON_NAME, common_name, _validate=False)])


def _builder(name: x509.Name, key: rsa.RSAPrivateKey, days: int) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        subject_name=name, public_key=key.public_key(), serial_number=x509.random_serial_number()
    )
    return builder.not_valid_before(now - timedelta(days=2)).not_valid_after(now + timedelta(days=days))


def _host(text: str) -> x509.GeneralName:
    return x509.IPAddress(ip_address(text)) if text[0].isdigit() else x509.DNSName(text)


class Authority:
    def __init__(self, certificate: x509.Certificate, key: _Key) -> None:
        self._certificate, self._key = certificate, key
        self.pair = KeyPair(certificate.public_bytes(PEM).decode(), key_text(key))

    @classmethod
    def new(cls, common_name: str) -> Self:
        key, name = new_key(), _name(common_name)
        builder = _builder(name, key, 3650).issuer_name(name).add_extension(x509.BasicConstraints(True, None), True)
        builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        return cls(builder.sign(key, hashes.SHA256()), key)

    @classmethod
    def of(cls, pair: KeyPair) -> Self:
        certificate = x509.load_pem_x509_certificate(pair.certificate.encode())
        key = serialization.load_pem_private_key(pair.private_key.encode(), None)
        assert isinstance(key, _Key)
        return cls(certificate, key)

    def issue(self, common_name: str, group: str | None = None, hosts: Sequence[str] = (), days: int = 365) -> KeyPair:
        usage = ExtendedKeyUsageOID.SERVER_AUTH if hosts else ExtendedKeyUsageOID.CLIENT_AUTH
        builder = _builder(_name(common_name, group), _leaf_key(), days).issuer_name(self._certificate.subject)
        builder = builder.add_extension(x509.ExtendedKeyUsage([usage]), False)
        if hosts:
            builder = builder.add_extension(x509.SubjectAlternativeName(map(_host, hosts)), False)
        return KeyPair(builder.sign(self._key, hashes.SHA256()).public_bytes(PEM).decode(), key_text(_leaf_key()))
