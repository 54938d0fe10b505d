"""Defines the base of all services. A service method owns its transaction, and has committed when it returns."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from planeyard_core.errors import PlaneyardError
from planeyard_core.models.member_messages import member_refusal
from planeyard_core.models.requests import Caller, Role, WriteOptions
from planeyard_core.platform.database import Database
from planeyard_core.platform.vault import Vault


class Service:
    def __init__(self, database: Database, vault: Vault) -> None:
        self._database = database
        self._vault = vault

    @contextmanager
    def _acting(self, caller: Caller, role: Role, options: WriteOptions | None = None) -> Iterator[Session]:
        """Opens a transaction on behalf of the caller, who must have at least `role`."""
        caller.require(role)
        with self._database.transaction(dry_run=bool(options and options.dry_run)) as session:
            session.info[Caller] = caller
            try:
                yield session
            except PlaneyardError as error:
                if caller.is_admin or (told := member_refusal(error)) is error:
                    raise
                raise told from error
            if options and options.before_rollback:
                options.before_rollback(session)
