"""Makes the keys of the admission webhook when the first worker asks for them."""

import secrets
from uuid import UUID

from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from planeyard_core.admission.tables import ADMISSION_KEYS, AdmissionKeys, AdmissionKeysRow
from planeyard_core.pki.certificates import new_ca
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.vault import Vault

_ONLY = UUID(int=1)


def admission_keys(session: Session, vault: Vault) -> AdmissionKeys:
    if session.get(AdmissionKeysRow, _ONLY) is None:
        keys = AdmissionKeys(new_ca("planeyard-admission", utc_now()), secrets.token_hex(16))
        row = insert(AdmissionKeysRow).values(id=_ONLY, sealed_keys=vault.seal(ADMISSION_KEYS, _ONLY, keys))
        session.execute(row.on_conflict_do_nothing())
    return vault.open(ADMISSION_KEYS, _ONLY, session.get_one(AdmissionKeysRow, _ONLY).sealed_keys)
