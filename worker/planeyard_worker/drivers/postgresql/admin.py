"""A tenant on PostgreSQL: a role, and a database that it owns and that is closed to everyone else.

After a relocation that role still owns all, but cannot log in. The tenant's login is then a member that acts as it.
"""

import os
import re
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

import psycopg
from psycopg.sql import SQL, Identifier, Literal

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.network import split_host_port
from planeyard_core.pki.certificates import KeyPair
from planeyard_worker.drivers import errors
from planeyard_worker.drivers.admin import TenantStorage, while_renewing
from planeyard_worker.drivers.capabilities import CompactsTenants, CopiesObjects, HasOwnLogins
from planeyard_worker.drivers.records import Record, Snapshot
from planeyard_worker.drivers.sql import connections, kine_table
from planeyard_worker.memory_file import MemoryFile

_SERVER = "PostgreSQL"
_ROLE = "SELECT 1 FROM pg_roles WHERE rolname = %s"
_ACTS_AS = """
    SELECT owner.rolname FROM pg_roles AS login
    JOIN pg_roles AS owner ON 'role=' || owner.rolname = ANY(login.rolconfig)
    WHERE login.rolname = %s AND pg_has_role(login.oid, owner.oid, 'MEMBER')
"""
_END_SESSIONS = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s"
_END_SESSIONS_IN = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s AND pg_has_role(usesysid, 'USAGE')
"""
_DATABASE = "SELECT datallowconn FROM pg_database WHERE datname = %s"
_MAY_CREATE = "SELECT has_schema_privilege('public', 'USAGE') AND has_schema_privilege('public', 'CREATE')"
_FITNESS = """
    SELECT rolsuper OR (rolcreatedb AND rolcreaterole), current_setting('transaction_read_only')::bool,
        current_setting('server_version_num')::int
    FROM pg_roles WHERE rolname = current_user
"""
_SIZES = """
    SELECT datname, pg_database_size(oid) FROM pg_database
    WHERE NOT datistemplate AND has_database_privilege(oid, 'CONNECT')
"""
_COLLATION = """
    SELECT CASE collname WHEN 'default' THEN datcollate::text ELSE collname::text END
    FROM pg_attribute JOIN pg_collation ON pg_collation.oid = attcollation, pg_database
    WHERE attrelid = to_regclass('public.kine') AND attname = 'name' AND datname = current_database()
"""
_OTHER_COLLATION = (
    "An early kine has made its table, whose names sort in a way that makes today's kine miss objects. "
    'Run this in the database {}: ALTER TABLE kine ALTER COLUMN name TYPE text COLLATE "C"'
)
_KINE_TABLE = """
    CREATE TABLE kine (
        id bigserial PRIMARY KEY, name text COLLATE "C", created integer, deleted integer, create_revision bigint,
        prev_revision bigint, lease integer, value bytea, old_value bytea
    )
"""


class PostgresAdmin(CopiesObjects, HasOwnLogins, CompactsTenants):
    def __init__(self, access: StoreAccess) -> None:
        super().__init__(access)
        self._admin = connections.Connections(lambda: _as_admin(access))

    def check(self) -> None:
        self._renew()
        # It connects anew, since a kept connection would outlast a change of password.
        with closing(_as_admin(self._access)) as connection:
            ((is_able, is_read_only, version),) = connection.run(_FITNESS, seconds=connections.CONNECT_SECONDS)
        if version < 130000:
            raise errors.refused(_SERVER, "version 13 or later is needed")
        if is_read_only:
            raise errors.read_only(_SERVER, "it is a standby, or has default_transaction_read_only on")
        if not is_able:
            raise errors.refused(_SERVER, f"the role {self._access.username} needs CREATEDB and CREATEROLE")

    def occupied(self, storage: TenantStorage) -> list[str]:
        with self._admin.borrow(self._renew) as query:
            found = {
                f"a database {storage.name}": query(_DATABASE, storage.name),
                f"a role {storage.user}": query(_ROLE, storage.user),
            }
        return [what for what, rows in found.items() if rows]

    def provision(self, storage: TenantStorage) -> None:
        role, database = Identifier(storage.user), Identifier(storage.name)
        with self._admin.borrow(self._renew) as query:
            state = query(_DATABASE, storage.name)
            if storage.provisioned and not state:
                raise errors.missing(storage.name)
            if not query(_ROLE, storage.user):
                # Membership lets an admin who is no superuser give the role a database, and drop it again.
                statements = SQL("CREATE ROLE {0} LOGIN PASSWORD {1}; GRANT {0} TO CURRENT_USER")
                query(statements.format(role, Literal(_verifier(storage))))
            if not state:
                # The database takes no connections until it is private, or another tenant could connect in between.
                query(
                    SQL("CREATE DATABASE {} OWNER {} TEMPLATE template0 ALLOW_CONNECTIONS false").format(database, role)
                )
            if not storage.provisioned and state != [(True,)]:
                statements = SQL("REVOKE ALL ON DATABASE {0} FROM PUBLIC; ALTER DATABASE {0} ALLOW_CONNECTIONS true")
                query(statements.format(database))

    def verify(self, storage: TenantStorage) -> None:
        self._renew()
        with closing(self._as_tenant(storage)) as tenant:
            if tenant.run(_MAY_CREATE) == [(True,)]:
                return
            # On Azure the owner of a database does not own its schema. The admin may enter, as no tenant has yet.
            with closing(_as_admin(replace(self._access, admin_database=storage.name))) as admin:
                grant = SQL("GRANT USAGE, CREATE ON SCHEMA public TO {}").format(Identifier(storage.user))
                connections.holding(admin, self._renew)(grant)
            if tenant.run(_MAY_CREATE) != [(True,)]:
                cause = f"the role {self._access.username} cannot let a tenant create tables in the schema public"
                raise errors.refused(_SERVER, cause)

    def holds_objects(self, storage: TenantStorage) -> bool:
        self._renew()
        with closing(self._as_tenant(storage)) as connection:
            if not (found := connection.run(_COLLATION)):
                return False
            if found[0][0] not in ("C", "POSIX", "C.UTF-8", "C.utf8"):
                raise errors.DataStoreError("StorageOutdated", _OTHER_COLLATION.format(storage.name))
            return kine_table.has_objects(connection.run)

    def measure(self, storage: TenantStorage) -> int | None:
        with closing(self._as_tenant(storage)) as connection:
            if connection.run("SELECT to_regclass('public.kine')") == [(None,)]:
                return 0
            return int(
                connection.run(connections.live_bytes_query("public.kine"), seconds=connections.MEASURE_SECONDS)[0][0]
            )

    def sizes(self) -> dict[str, int]:
        with self._admin.borrow(self._renew) as query:
            return {name: size or 0 for name, size in query(_SIZES)}

    def set_writable(self, storage: TenantStorage, *, writable: bool) -> None:
        """kine writes only by inserting. An owner can take that right from itself, and open sessions lose it too."""
        self._renew()
        with closing(self._as_tenant(storage)) as connection:
            query = connections.holding(connection, self._renew)
            if query("SELECT has_table_privilege(to_regclass('public.kine'), 'INSERT')") == [(not writable,)]:
                query("GRANT INSERT ON kine TO CURRENT_USER" if writable else "REVOKE INSERT ON kine FROM CURRENT_USER")

    def compact(self, storage: TenantStorage) -> None:
        self._renew()
        with closing(self._as_tenant(storage)) as connection:
            kine_table.compact(query := connections.holding(connection, self._renew))
            # If VACUUM waited for a backup's snapshot, all of the tenant's requests would queue behind it.
            query("SET lock_timeout = '2s'")
            while_renewing(self._renew, lambda: connection.run("VACUUM FULL kine", seconds=connections.REWRITE_SECONDS))

    @contextmanager
    def snapshot(self, storage: TenantStorage) -> Iterator[Snapshot]:
        self._renew()
        with closing(self._as_tenant(storage)) as connection:
            query = connections.holding(connection, self._renew)
            query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_sort = off")
            yield kine_table.snapshot(query, storage.name)

    def load(self, storage: TenantStorage, records: Iterable[Record], above: int) -> None:
        self._renew()
        with closing(self._as_tenant(storage)) as connection:
            query = connections.holding(connection, self._renew)
            query("; ".join([_KINE_TABLE, *kine_table.INDEXES]))
            query("CREATE INDEX kine_list_query_index ON kine (name, id DESC, deleted)")
            query("SELECT setval('kine_id_seq', %s)", kine_table.load(query, records, above))
            query("ANALYZE kine")

    def add_login(self, storage: TenantStorage, beside: str) -> None:
        """Changing the owner instead would take the admin into the tenant's database."""
        with self._admin.borrow(self._renew) as query:
            if not query(_ROLE, storage.user):
                owner = next((name for (name,) in query(_ACTS_AS, beside)), beside)
                statements = SQL(
                    "CREATE ROLE {0} LOGIN PASSWORD {1} IN ROLE {2}; ALTER ROLE {0} SET role TO {3}; "
                    "GRANT {0} TO CURRENT_USER"
                )
                query(
                    statements.format(
                        Identifier(storage.user), Literal(_verifier(storage)), Identifier(owner), Literal(owner)
                    )
                )

    def end_login(self, login: str) -> None:
        with self._admin.borrow(self._renew) as query:
            if query(_ROLE, login):
                query(SQL("ALTER ROLE {} NOLOGIN PASSWORD NULL").format(Identifier(login)))
                query(_END_SESSIONS, login)
                if query(_ACTS_AS, login):
                    query(SQL("DROP ROLE {}").format(Identifier(login)))

    def erase(self, storage: TenantStorage) -> None:
        with self._admin.borrow(self._renew) as query:
            if query(_ROLE, storage.user):
                query(SQL("ALTER ROLE {} NOLOGIN").format(Identifier(storage.user)))
            # FORCE would fail on an autovacuum worker, which only a superuser may end. A plain DROP ends that itself.
            query(_END_SESSIONS_IN, storage.name)
            query(SQL("DROP DATABASE IF EXISTS {}").format(Identifier(storage.name)))
            # The owner goes first, since only the login tells which role that is.
            for role in (*(owner for (owner,) in query(_ACTS_AS, storage.user)), storage.user):
                query(SQL("DROP ROLE IF EXISTS {}").format(Identifier(role)))

    def _as_tenant(self, storage: TenantStorage) -> "_Connection":
        """The admin never enters a database that a tenant has used, where any table could be a view that runs code."""
        return _Connection(self._access, storage.name, storage.user, storage.password, storage.certificate)


def _as_admin(access: StoreAccess) -> "_Connection":
    return _Connection(access, access.admin_database, access.username, access.password, access.admin)


def _verifier(storage: TenantStorage) -> str:
    """Returns the password's SCRAM verifier, so that the server's statement log never has the password."""
    # libpq wants a connection object, but with a named algorithm it asks no server. An invalid port dials none.
    unconnected = psycopg.pq.PGconn.connect_start(b"port=invalid")
    return unconnected.encrypt_password(storage.password.encode(), storage.user.encode(), b"scram-sha-256").decode()


class _Connection:
    def __init__(self, access: StoreAccess, database: str, user: str, password: str, login: KeyPair | None) -> None:
        host, port = split_host_port(access.endpoints[0])
        texts = {"sslrootcert": access.ca_bundle} if access.ca_bundle else {}
        texts |= {"sslcert": login.certificate, "sslkey": login.private_key} if login else {}
        files = {name: MemoryFile(text) for name, text in texts.items()}
        options: dict[str, Any] = {name: file.path for name, file in files.items()}
        verifying = "verify-full" if access.verifies_hostname else "verify-ca"
        try:
            self._connection = psycopg.connect(
                host=host,
                port=port,
                dbname=database,
                user=user,
                password=password,
                sslmode=verifying if access.ca_bundle else "prefer",
                connect_timeout=connections.CONNECT_SECONDS,
                application_name="planeyard",
                autocommit=True,
                prepare_threshold=None,
                **options,
            )
        except psycopg.Error as error:
            raise _connect_error(str(error)) from None

    def run(
        self, statement: Any, *parameters: object, seconds: int = connections.STATEMENT_SECONDS
    ) -> connections.Rows:
        try:
            # libpq has no read timeout, and a frozen server enforces none of its own.
            with socket.socket(fileno=os.dup(self._connection.fileno())) as line:
                watchdog = threading.Timer(seconds, _cut, [line])
                watchdog.start()
                try:
                    cursor = self._connection.execute(statement, parameters or None)
                    return cursor.fetchall() if cursor.description else []
                finally:
                    watchdog.cancel()
                    watchdog.join()
        except psycopg.Error as error:
            if error.sqlstate is None or error.sqlstate.startswith(("08", "57")):
                raise errors.unreachable(_SERVER) from None
            raise errors.refused(_SERVER, error.diag.message_primary or error.sqlstate) from None

    def close(self) -> None:
        self._connection.close()


def _cut(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def _connect_error(text: str) -> errors.DataStoreError:
    """libpq gives no SQLSTATE for a connection that fails, so only its text tells why."""
    if (fatal := re.search("FATAL: +(.*)", text)) and "the database system is" not in fatal[1]:
        return errors.refused(_SERVER, fatal[1])
    return errors.bad_handshake(_SERVER) if re.search("SSL|certificate", text) else errors.unreachable(_SERVER)
