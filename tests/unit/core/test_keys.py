from base64 import encodebytes
from datetime import timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from planeyard_core.control_planes.tables import IDENTITY
from planeyard_core.errors import InvalidError, UnavailableError
from planeyard_core.pki.certificates import KeyPair, Subject, issue, new_ca, pair_fault, signing_key_from
from planeyard_core.pki.identity import refresh_leaves
from planeyard_core.platform.tables import REPLAY
from planeyard_core.platform.vault import Vault, new_master_key
from tests.support import rendering
from tests.support.rendering import NOW

CA = new_ca("test", NOW)


def load(pair):
    return x509.load_pem_x509_certificate(pair.certificate.encode())


@pytest.mark.parametrize("form", [serialization.PrivateFormat.TraditionalOpenSSL, serialization.PrivateFormat.PKCS8])
def test_someone_elses_rsa_ca_can_sign(form):
    key, name = rsa.generate_private_key(65537, 2048), load(CA).subject
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, NOW, NOW + timedelta(days=1))
    authority = KeyPair(
        certificate.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode(),
        key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode(),
    )

    assert pair_fault(authority) is None
    load(issue(authority, Subject("t1"), NOW)).verify_directly_issued_by(load(authority))


def test_an_rsa_key_with_a_damaged_part_is_refused():
    key = rsa.generate_private_key(65537, 2048)
    form = serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    whole, parts = key.private_bytes(serialization.Encoding.DER, *form), key.private_numbers()

    def read(der):
        label = "RSA PRIVATE KEY-----"
        return signing_key_from(f"-----BEGIN {label}\n{encodebytes(der).decode()}-----END {label}\n")

    def without(number):
        return whole.replace(*((one % 2**128).to_bytes(16) for one in (number, number ^ 2)))

    assert read(whole)
    damaged = map(without, (parts.d, parts.p, parts.q, parts.dmp1, parts.dmq1, parts.iqmp, parts.public_numbers.n))
    assert list(map(read, damaged)) == [None] * 7


def test_a_pair_that_cannot_be_used_says_why():
    assert "not PEM" in pair_fault(KeyPair("junk", CA.private_key))
    assert "not an unencrypted" in pair_fault(KeyPair(CA.certificate, "junk"))
    assert "does not match" in pair_fault(KeyPair(CA.certificate, new_ca("other", NOW).private_key))


def test_a_leaf_is_issued_again_only_for_a_new_subject_a_new_issuer_or_age():
    subject = Subject("server", server_names=("a.test",))
    leaves = refresh_leaves({}, {"leaf": (CA, subject)}, NOW)

    def kept(issuer=CA, subject=subject, days=0):
        return refresh_leaves(leaves, {"leaf": (issuer, subject)}, NOW + timedelta(days=days)) == leaves

    assert kept(days=274)
    assert not kept(days=276)
    assert not kept(subject=Subject("server", server_names=("b.test",)))
    assert not kept(issuer=new_ca("test", NOW))


def test_keys_stay_out_of_reprs():
    assert "PRIVATE" not in repr(rendering.IDENTITY)
    assert rendering.IDENTITY.datastore_password not in repr(rendering.IDENTITY)


def test_an_old_master_key_still_opens_while_a_new_one_seals():
    old, new = new_master_key(), new_master_key()
    sealed, both = Vault(old).seal(IDENTITY, "owner", rendering.IDENTITY), Vault(f"{new}, {old}")

    assert both.open(IDENTITY, "owner", sealed) == rendering.IDENTITY
    assert Vault(new).open(REPLAY, "owner", both.seal(REPLAY, "owner", "text")) == "text"
    with pytest.raises(UnavailableError, match="PLANEYARD_MASTER_KEYS"):
        Vault(new).open(IDENTITY, "owner", sealed)


def test_a_sealed_value_opens_only_unchanged_and_in_its_place():
    vault = Vault(new_master_key())
    sealed = vault.seal(REPLAY, "owner", "text")

    for purpose, owner, value in (
        (REPLAY, "other", sealed),
        (IDENTITY, "owner", sealed),
        (REPLAY, "owner", sealed[:-1]),
        (REPLAY, "owner", sealed[:7]),
    ):
        with pytest.raises(UnavailableError, match="damaged"):
            vault.open(purpose, owner, value)


@pytest.mark.parametrize("keys", ["", "short", "é", new_master_key() + ","], ids=["empty", "short", "accent", "comma"])
def test_a_bad_master_key_is_refused(keys):
    with pytest.raises(InvalidError, match="32 bytes in base64"):
        Vault(keys)
