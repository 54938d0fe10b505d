"""The steps of a rotation, checked by real TLS handshakes."""

import ssl
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from planeyard_core.pki.certificates import Subject, issue
from planeyard_core.pki.identity import Identity, KeyTarget
from planeyard_core.pki.rotation import (
    advanced,
    drop_old,
    finished,
    is_near_its_end,
    key_ids,
    sign_with_new,
    trust_new,
    without_retired,
)
from planeyard_core.pki.spare_keys import SpareKeys
from planeyard_worker.memory_file import MemoryFile
from planeyard_worker.tls import trusting
from tests.support.waiting import until

NOW, CA = datetime.now(UTC), KeyTarget.CA
FIRST = Identity.generate(NOW)


def steps(identity, target=CA):
    trusted = trust_new(identity, target, NOW)
    switched = sign_with_new(trusted, target)
    ending = advanced(switched, target, is_ending=True)
    return [trusted, switched, ending, finished(drop_old(ending, target), target)]


def connects(client, server):
    """Says whether a client with what one identity has issued gets into a control plane that has the other."""
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    pair = issue(server.issuer, Subject("server", server_names=("a.test",), client=False), NOW)
    serving.load_cert_chain((file := MemoryFile(pair.certificate + pair.private_key)).path)
    serving.load_verify_locations(cadata=server.ca_bundle)
    serving.verify_mode = ssl.CERT_REQUIRED
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    dialling = trusting(client.ca_bundle, issue(client.cas[0], Subject("client"), NOW))
    ends = [dialling.wrap_bio(back, there, server_hostname="a.test"), serving.wrap_bio(there, back, server_side=True)]
    try:
        for end in ends * 2:
            with suppress(ssl.SSLWantReadError):
                end.do_handshake()
    except ssl.SSLError:
        return False
    return bool(file and ends[1].getpeercert())


def with_path_length_zero(identity):
    ca = identity.cas[0]
    key, old = (
        serialization.load_pem_private_key(ca.private_key.encode(), None),
        x509.load_pem_x509_certificate(ca.certificate.encode()),
    )
    builder = x509.CertificateBuilder(
        old.subject, old.subject, key.public_key(), 1, NOW - timedelta(1), NOW + timedelta(9)
    )
    limited = builder.add_extension(x509.BasicConstraints(True, 0), True).sign(key, hashes.SHA256())
    return replace(identity, cas=(replace(ca, certificate=limited.public_bytes(serialization.Encoding.PEM).decode()),))


@pytest.mark.parametrize("first", [FIRST, with_path_length_zero(FIRST)], ids=["ours", "one that cannot cross-sign"])
def test_an_old_client_works_until_the_end_and_neighbouring_steps_work_together(first):
    trusted, switched, ending, done = steps(first)

    assert [connects(first, server) for server in (trusted, switched, done)] == [True, True, False]
    for one, other in ((first, trusted), (trusted, switched), (switched, ending), (ending, done)):
        assert (connects(one, other), connects(other, one)) == (True, True)
    assert (len(done.cas), len(done.front_proxy_cas), done.overlaps) == (1, 1, {})
    assert done.front_proxy_cas[0] != first.front_proxy_cas[0]


def test_a_pod_that_knows_only_an_old_ca_accepts_the_control_plane_for_three_rotations():
    identity, accepted = FIRST, []
    for _ in range(4):
        identity = steps(identity)[-1]
        accepted.append(connects(SimpleNamespace(cas=identity.cas, ca_bundle=FIRST.ca_bundle), identity))

    assert accepted == [True, True, True, False]


@pytest.mark.parametrize("target", KeyTarget)
def test_no_backup_brings_a_retired_key_back(target):
    *during, done = steps(FIRST, target)
    retired, new = key_ids(FIRST, target), key_ids(done, target)

    assert [key_ids(without_retired(saved, retired, NOW), target) for saved in during] == [new] * 3
    assert without_retired(done, retired, NOW) == done
    for saved in (FIRST, *during):
        recovered = without_retired(saved, [*retired, *new], NOW)
        assert not set(key_ids(recovered, target)) & {*retired, *new}
        assert (recovered.encryption_keys, recovered.overlaps) == (FIRST.encryption_keys, {})


def test_a_ca_is_near_its_end_in_its_last_year_or_the_last_third_of_a_short_life():
    ours, short = FIRST.cas[0], with_path_length_zero(FIRST).cas[0]

    assert [is_near_its_end(ours, NOW + timedelta(days)) for days in (3284, 3286)] == [False, True]
    assert [is_near_its_end(short, NOW + timedelta(days)) for days in (5, 6)] == [False, True]


def test_spare_keys_are_rsa_and_none_is_handed_out_twice():
    stock = SpareKeys()
    stock.keep(2)
    until(lambda: len(stock) == 2, "the stock is full", period=0.01)

    taken = [stock.take() for _ in range(3)]

    assert len({key.key_id for key in taken}) == 3
    assert {serialization.load_pem_public_key(key.public_key.encode()).key_size for key in taken} == {2048}


def test_a_stock_that_runs_low_is_refilled_while_keys_are_still_being_taken(monkeypatch):
    monkeypatch.setattr("planeyard_core.pki.spare_keys._QUIET_SECONDS", 3600)
    stock = SpareKeys()
    stock.take()

    stock.keep(20)

    until(lambda: len(stock) == 2, "more than a twentieth is in stock", period=0.01)
