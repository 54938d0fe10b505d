"""Issues X.509 certificates with P-256 keys, which are made and loaded hundreds of times faster than RSA ones.

Only the key for service-account tokens is RSA, since some clouds accept no other signature on a token.
"""

import hashlib
import ipaddress
import math
import warnings
from base64 import urlsafe_b64encode
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import lru_cache

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_CA_LIFETIME = timedelta(days=3650)
LEAF_LIFETIME = timedelta(days=365)
# The verifier's clock may be behind ours.
_BACKDATE = timedelta(minutes=5)
# A client that has missed more rotations than this can no longer verify the control plane.
_MOST_CROSS_CERTIFICATES = 3
# The library warns of each such name that it writes or reads; see `_name`.
warnings.filterwarnings("ignore", "Attribute's length must be", UserWarning)
_SigningKey = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey


@dataclass(frozen=True)
class KeyPair:
    """Holds a certificate and its private key, both in PEM."""

    certificate: str
    private_key: str = field(repr=False)
    chain: str = ""
    """A CA that has replaced others has their cross-certificates here. They are appended to all that it issues."""

    @property
    def expires_at(self) -> datetime:
        return _load_certificate(self.certificate).not_valid_after_utc

    @property
    def lifetime(self) -> timedelta:
        return self.expires_at - valid_from(self.certificate)


@dataclass(frozen=True)
class SigningKey:
    """Holds a public and a private key, both in PEM."""

    public_key: str
    private_key: str = field(repr=False)

    @property
    def key_id(self) -> str:
        """Returns the `kid` that Kubernetes gives the tokens which it signs with this key."""
        digest = _digest(serialization.load_pem_public_key(self.public_key.encode()))
        return urlsafe_b64encode(digest).decode().rstrip("=")


@dataclass(frozen=True)
class Subject:
    common_name: str
    group: str | None = None
    server_names: tuple[str, ...] = ()
    client: bool = True
    more_groups: tuple[str, ...] = ()

    def fingerprint(self, issuer: KeyPair) -> str:
        """Returns a digest that changes exactly when the certificate must be reissued.

        It is stored, so keep the formula.
        """
        parts = [self.common_name, self.group or "", str(self.client), *self.server_names, issuer.certificate]
        return hashlib.sha256("\0".join([*parts, *self.more_groups]).encode()).hexdigest()


def new_signing_key() -> SigningKey:
    return _signing_key(rsa.generate_private_key(public_exponent=65537, key_size=2048))


def signing_key_from(pem: str) -> SigningKey | None:
    try:
        return _signing_key(_load_key(pem))
    except (ValueError, TypeError):
        return None


def _signing_key(key: _SigningKey) -> SigningKey:
    public = key.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    return SigningKey(public.decode(), _key_pem(key))


def new_ca(common_name: str, now: datetime) -> KeyPair:
    key = ec.generate_private_key(ec.SECP256R1())
    name = _name(Subject(common_name))
    builder = _builder(name, key, now, now + _CA_LIFETIME, is_ca=True).issuer_name(name)
    return _sign(builder, key, key)


def cross_signed(new: KeyPair, old: KeyPair, now: datetime) -> KeyPair:
    """Has the old CA vouch for the new, so that a client which trusts only the old accepts what the new issues.

    It gives the old CA's certificates no trust in return. An old CA that may have no CA below it vouches for none.
    """
    authority, successor = _load_certificate(old.certificate), _load_certificate(new.certificate)
    if authority.extensions.get_extension_for_class(x509.BasicConstraints).value.path_length == 0:
        return new
    # The end must come after the start, even if the old CA has expired.
    until = max(old.expires_at, now)
    builder = _issued_by(_builder(successor.subject, _load_key(new.private_key), now, until, is_ca=True), authority)
    cross = builder.sign(_load_key(old.private_key), hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()
    return replace(new, chain="".join([cross, *certificates_in(old.chain)][:_MOST_CROSS_CERTIFICATES]))


def issue(issuer: KeyPair, subject: Subject, now: datetime, lifetime: timedelta = LEAF_LIFETIME) -> KeyPair:
    key = ec.generate_private_key(ec.SECP256R1())
    usages = [ExtendedKeyUsageOID.CLIENT_AUTH] if subject.client else []
    builder = _builder(_name(subject), key, now, now + lifetime, is_ca=False)
    if subject.server_names:
        usages.append(ExtendedKeyUsageOID.SERVER_AUTH)
        names = [_general_name(name) for name in subject.server_names]
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    builder = builder.add_extension(x509.ExtendedKeyUsage(usages), critical=False)
    pair = _sign(_issued_by(builder, _load_certificate(issuer.certificate)), key, _load_key(issuer.private_key))
    return replace(pair, certificate=pair.certificate + issuer.chain)


def _issued_by(builder: x509.CertificateBuilder, authority: x509.Certificate) -> x509.CertificateBuilder:
    builder = builder.issuer_name(authority.subject)
    try:
        # Someone else's CA may derive its identifier in another way than we do.
        identifier = authority.extensions.get_extension_for_class(x509.SubjectKeyIdentifier).value
    except x509.ExtensionNotFound:
        return builder
    return builder.add_extension(x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(identifier), False)


def certificates_in(bundle: str) -> list[str]:
    """Splits a bundle into its certificates. The list is empty if the bundle is not PEM."""
    try:
        found = x509.load_pem_x509_certificates(bundle.encode())
    except ValueError:
        return []
    return [certificate.public_bytes(serialization.Encoding.PEM).decode() for certificate in found]


def public_key_pin(certificate: str) -> str:
    """Returns the hash of the certificate's public key, as `kubeadm join` takes it."""
    return f"sha256:{_digest(_load_certificate(certificate).public_key()).hex()}"


def _digest(key: PublicKeyTypes) -> bytes:
    encoded = key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return hashlib.sha256(encoded).digest()


def valid_from(certificate: str) -> datetime:
    return _load_certificate(certificate).not_valid_before_utc


def common_name_of(bundle: str) -> str:
    subjects = (_load_certificate(first).subject for first in certificates_in(bundle)[:1])
    return next((str(name.value) for s in subjects for name in s.get_attributes_for_oid(NameOID.COMMON_NAME)), "")


def pair_fault(pair: KeyPair) -> str | None:
    """Returns why a pair from outside cannot be used, or None if it can."""
    try:
        certificate = _load_certificate(pair.certificate)
    except ValueError:
        return "the certificate is not PEM"
    try:
        key = _load_key(pair.private_key)
    except (ValueError, TypeError):
        return "the key is not an unencrypted RSA or EC key in PEM"
    return None if key.public_key() == certificate.public_key() else "the key does not match the certificate"


def authority_fault(pair: KeyPair, now: datetime) -> str | None:
    if fault := pair_fault(pair):
        return fault
    values = (extension.value for extension in _load_certificate(pair.certificate).extensions)
    if not any(isinstance(value, x509.BasicConstraints) and value.ca for value in values):
        return "the certificate is not a CA's"
    return "the certificate has expired" if pair.expires_at <= now else None


def _builder(
    name: x509.Name, key: _SigningKey, now: datetime, until: datetime, *, is_ca: bool
) -> x509.CertificateBuilder:
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_ca,
        crl_sign=is_ca,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _BACKDATE)
        .not_valid_after(until)
        .add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _sign(builder: x509.CertificateBuilder, key: _SigningKey, issuer_key: _SigningKey) -> KeyPair:
    certificate = builder.sign(issuer_key, hashes.SHA256())
    return KeyPair(certificate.public_bytes(serialization.Encoding.PEM).decode(), _key_pem(key))


def _name(subject: Subject) -> x509.Name:
    """X.509 limits a common name to 64 characters. Go's programs take more, and Kamaji gave such logins to etcd."""
    names = filter(None, (subject.group, *subject.more_groups))
    groups = (x509.NameAttribute(NameOID.ORGANIZATION_NAME, name) for name in names)
    return x509.Name([*groups, x509.NameAttribute(NameOID.COMMON_NAME, subject.common_name, _validate=False)])


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _key_pem(key: _SigningKey) -> str:
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    ).decode()


# A pass reads its issuers' certificates once for each leaf, and each leaf's several times.
@lru_cache(maxsize=64)
def _load_certificate(pem: str) -> x509.Certificate:
    return x509.load_pem_x509_certificate(pem.encode())


def _load_key(pem: str) -> _SigningKey:
    # OpenSSL's own check of an RSA key tests its factors for primality, which takes as long as forty signatures.
    key = serialization.load_pem_private_key(pem.encode(), password=None, unsafe_skip_rsa_key_validation=True)
    if isinstance(key, rsa.RSAPrivateKey) and not _is_consistent(key.private_numbers()):
        raise ValueError("the parts of the RSA key do not belong together")
    if not isinstance(key, _SigningKey):
        raise TypeError("only RSA and EC keys can sign")
    return key


def _is_consistent(key: rsa.RSAPrivateNumbers) -> bool:
    p, q, public = key.p, key.q, key.public_numbers
    return (
        min(p, q) > 2
        and public.n == p * q
        and public.n % 2 == 1
        and (key.dmp1, key.dmq1, key.iqmp * q % p) == (key.d % (p - 1), key.d % (q - 1), 1)
        and public.e * key.d % math.lcm(p - 1, q - 1) == 1
    )
