"""RSA keys and certificates as kubeadm makes them, written without Planeyard's own code for that."""

from datetime import UTC, datetime, timedelta
from functools import cache
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from planeyard_core.pki.certificates import KeyPair

PEM = serialization.Encoding.PEM


def new_key():
    return rsa.generate_private_key(65537, 2048)


# Making a key is slow, and nothing here depends on the leaves' keys being different.
_leaf_key = cache(new_key)


def key_text(key):
    return key.private_bytes(PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()).decode()


def public_text(key):
    return key.public_key().public_bytes(PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def _name(common_name, group=None):
    groups = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group)] if group else []
    return x509.Name([*groups, x509.NameAttribute(NameOID.COMMON_NAME, common_name, _validate=False)])


def _builder(name, key, days):
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        subject_name=name, public_key=key.public_key(), serial_number=x509.random_serial_number()
    )
    return builder.not_valid_before(now - timedelta(days=2)).not_valid_after(now + timedelta(days=days))


def _host(text):
    return x509.IPAddress(ip_address(text)) if text[0].isdigit() else x509.DNSName(text)


class Authority:
    def __init__(self, certificate, key):
        self._certificate, self._key = certificate, key
        self.pair = KeyPair(certificate.public_bytes(PEM).decode(), key_text(key))

    @classmethod
    def new(cls, common_name):
        key, name = new_key(), _name(common_name)
        builder = _builder(name, key, 3650).issuer_name(name).add_extension(x509.BasicConstraints(True, None), True)
        builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        return cls(builder.sign(key, hashes.SHA256()), key)

    @classmethod
    def of(cls, pair):
        certificate = x509.load_pem_x509_certificate(pair.certificate.encode())
        return cls(certificate, serialization.load_pem_private_key(pair.private_key.encode(), None))

    def issue(self, common_name, group=None, hosts=(), days=365):
        usage = ExtendedKeyUsageOID.SERVER_AUTH if hosts else ExtendedKeyUsageOID.CLIENT_AUTH
        builder = _builder(_name(common_name, group), _leaf_key(), days).issuer_name(self._certificate.subject)
        builder = builder.add_extension(x509.ExtendedKeyUsage([usage]), False)
        if hosts:
            builder = builder.add_extension(x509.SubjectAlternativeName(map(_host, hosts)), False)
        return KeyPair(builder.sign(self._key, hashes.SHA256()).public_bytes(PEM).decode(), key_text(_leaf_key()))
