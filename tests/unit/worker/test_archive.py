import base64
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID, uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planeyard_core.backups.schemas import Original, Ownership, RecoverySettings
from planeyard_core.platform.vault import Vault, new_master_key
from planeyard_worker.copying.archive import Header, read_archive, write_archive
from planeyard_worker.copying.records import NOT_CLONED, RecordDigest, filter_records
from planeyard_worker.drivers.records import Record
from planeyard_worker.runtime.tries import JobError
from tests.support.rendering import IDENTITY

VAULT, BACKUP_ID = Vault(base64.b64encode(bytes(32)).decode()), UUID(int=1)
ORIGINAL = Original(
    plan="standard", spec={}, effective_spec={}, files={}, pod_security=None, storage_quota=None, encryption_keys=("k",)
)
OWNED = ORIGINAL.model_copy(
    update={
        "ownership": Ownership(project_id=UUID(int=3), project="shop", project_external_id="account-42"),
        "particulars": RecoverySettings(
            **dict.fromkeys(("external_id", "backup_schedule", "suspension", "plan_backup_schedule")),
            **{name: {"of": name} for name in ("labels", "plan_spec", "defaults", "images", "node_ports")},
            deletion_protection=True,
            plan_egress_cidrs=["192.0.2.0/24"],
            plan_pod_security="restricted",
            plan_storage_quota="1Gi",
            service_address="10.0.0.10",
            resource_name="acme",
        ),
    }
)
HEADER = Header(UUID(int=2), "acme", "v1.34.3", 77, datetime(2026, 1, 1, tzinfo=UTC), ORIGINAL, IDENTITY)
RECORDS = [Record(b"namespaces/default", b"\x00\xff"), Record(b"events/a/b", b"brief", 2_000_000_000)]


def pieces_of(records):
    return list(write_archive(VAULT, BACKUP_ID, HEADER, records))


def is_refused(data, vault=VAULT, backup_id=BACKUP_ID):
    try:
        list(read_archive(vault, backup_id, [data])[1])
    except JobError as error:
        return error.reason == "BackupDamaged"
    return False


@given(st.lists(st.builds(Record, st.binary(), st.binary(), st.integers(0, 2**40))), st.integers(1, 500))
def test_records_read_back_however_the_file_is_cut_into_blocks(records, size):
    whole = b"".join(pieces_of(records))

    header, found = read_archive(VAULT, BACKUP_ID, (whole[at : at + size] for at in range(0, len(whole), size)))

    assert (header, list(found)) == (HEADER, records)


@pytest.mark.parametrize(("number", "original"), [(1, ORIGINAL), (2, OWNED)])
def test_a_file_of_each_format_opens(number, original):
    stored = base64.b64decode((Path(__file__).parent / f"backup-format-{number}.base64").read_text())

    header, found = read_archive(VAULT, BACKUP_ID, [stored])

    assert (header.tenant_name, header.revision, header.original, list(found)) == ("acme", 77, original, RECORDS)


def test_every_cut_and_every_changed_byte_is_refused():
    whole = b"".join(pieces_of(RECORDS))

    cuts = (whole[:at] for at in range(len(whole)))
    changes = (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole)))

    assert not is_refused(whole)
    assert all(map(is_refused, (*cuts, *changes, whole + b"\0")))


def test_frames_cannot_be_dropped_or_swapped_and_no_other_key_or_backup_opens_it():
    head, header, first, second, end = pieces_of([Record(b"a", bytes(700_000)), Record(b"b", bytes(700_000))])
    whole = head + header + first + second + end

    assert is_refused(head + header + first + end)
    assert is_refused(head + header + second + first + end)
    assert is_refused(whole, vault=Vault(new_master_key()))
    assert is_refused(whole, backup_id=uuid4())


@pytest.mark.parametrize("other", [[Record(b"a", b"1")], [Record(b"a", b"2"), Record(b"b", b"1")]])
def test_a_digest_ignores_the_order_and_nothing_else(other):
    records = [Record(b"a", b"1"), Record(b"b", b"2")]

    assert RecordDigest.of(records).digest == RecordDigest.of(reversed(records)).digest != RecordDigest.of(other).digest


def test_expired_records_and_those_of_the_originals_nodes_are_left_out():
    records = [Record(b"minions/a", b""), Record(b"pods/a/b", b""), Record(b"other/old", b"", 1)]

    assert list(filter_records(records, NOT_CLONED)) == [records[1]]
