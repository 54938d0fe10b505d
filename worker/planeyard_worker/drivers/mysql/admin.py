"""A tenant on MySQL or MariaDB: a database, and a user with rights on that one alone."""

import ssl
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import pymysql
from pymysql.constants import CR

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.network import split_host_port
from planeyard_core.pki.certificates import KeyPair
from planeyard_worker.drivers import errors
from planeyard_worker.drivers.admin import TenantStorage, while_renewing
from planeyard_worker.drivers.capabilities import CompactsTenants, CopiesObjects, HasOwnLogins
from planeyard_worker.drivers.records import Record, Snapshot
from planeyard_worker.drivers.sql import connections, kine_table
from planeyard_worker.tls import tls_context

_SERVER = "MySQL"
_ANY_HOST = "%"
_RIGHTS = "SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX"
_USER = "SELECT 1 FROM mysql.user WHERE User = %s"
_DATABASE = "SELECT 1 FROM information_schema.schemata WHERE lower(schema_name) = lower(%s)"
_SHUTTING_DOWN = 1053
_FIRST_CLIENT_ERROR, _LAST_CLIENT_ERROR = 2000, 2999
_KINE_TABLE = """
    CREATE TABLE kine (
        id bigint unsigned AUTO_INCREMENT PRIMARY KEY, name varchar(630) CHARACTER SET ascii, created integer,
        deleted integer, create_revision bigint unsigned, prev_revision bigint unsigned, lease integer,
        value mediumblob, old_value mediumblob
    )
"""


class MysqlAdmin(CopiesObjects, HasOwnLogins, CompactsTenants):
    def __init__(self, access: StoreAccess) -> None:
        super().__init__(access)
        self._admin = connections.Connections(lambda: _as_admin(access))

    def check(self) -> None:
        self._renew()
        # It connects anew, since a kept connection would outlast a change of password.
        with closing(_as_admin(self._access, connections.CONNECT_SECONDS)) as connection:
            connection.run(_USER, "")
            ((read_only,),) = connection.run("SELECT @@read_only")
            needs_tls = connection.run(
                "SHOW VARIABLES WHERE variable_name = 'require_secure_transport' AND value = 'ON'"
            )
        if needs_tls and not self._access.ca_bundle:
            raise errors.refused(_SERVER, "it has require_secure_transport on, so the datastore needs a tlsConfig")
        if read_only not in (0, "OFF"):
            raise errors.read_only(_SERVER, "it has read_only on")

    def occupied(self, storage: TenantStorage) -> list[str]:
        with self._admin.borrow(self._renew) as query:
            found = {
                f"a database {storage.name}": query(_DATABASE, storage.name),
                f"a user {storage.user}": query(_USER, storage.user),
            }
        return [what for what, rows in found.items() if rows]

    def provision(self, storage: TenantStorage) -> None:
        with self._admin.borrow(self._renew) as query:
            if not query(_DATABASE, storage.name):
                if storage.provisioned:
                    raise errors.missing(storage.name)
                query(f"CREATE DATABASE {_quoted(storage.name)}")
            if not query(_USER, storage.user):
                tls = " REQUIRE SSL" if self._access.ca_bundle else ""
                query(f"CREATE USER %s@%s IDENTIFIED BY %s{tls}", storage.user, _ANY_HOST, storage.password)
            if not query("SELECT 1 FROM mysql.db WHERE User = %s", storage.user):
                query(f"GRANT {_RIGHTS} ON {_in_grant(query, storage.name)} TO %s@%s", storage.user, _ANY_HOST)

    def verify(self, storage: TenantStorage) -> None:
        self._renew()
        self._as_tenant(storage, connections.CONNECT_SECONDS).close()

    def holds_objects(self, storage: TenantStorage) -> bool:
        self._renew()
        with closing(self._as_tenant(storage, connections.STATEMENT_SECONDS)) as connection:
            return bool(connection.run("SHOW TABLES LIKE 'kine'")) and kine_table.has_objects(connection.run)

    def measure(self, storage: TenantStorage) -> int | None:
        with closing(self._as_tenant(storage, connections.MEASURE_SECONDS)) as connection:
            has_table = connection.run("SHOW TABLES LIKE 'kine'")
            return int(connection.run(connections.live_bytes_query("kine"))[0][0]) if has_table else 0

    def sizes(self) -> dict[str, int]:
        """Reads the sizes of InnoDB's files, since those in `information_schema.tables` are estimates that lag."""
        with self._admin.borrow(self._renew) as query:
            ((version,),) = query("SELECT version()")
            files = "innodb_sys_tablespaces" if "MariaDB" in version else "innodb_tablespaces"
            found = query(f"SELECT name, file_size FROM information_schema.{files} WHERE name LIKE %s", "%/kine")
        # MySQL writes a hyphen and a dot in a file's name by their codes.
        return {
            name.removesuffix("/kine").replace("@002d", "-").replace("@002e", "."): int(size) for name, size in found
        }

    def set_writable(self, storage: TenantStorage, *, writable: bool) -> None:
        """Changes the right to insert, and ends the login's sessions, since each keeps the rights that it began with.

        The right to alter is of no use without that one. It is changed last, so that the next call can tell from it
        that this one was cut off while the old sessions were still there.
        """
        change = "GRANT {} ON {}.* TO %s@%s" if writable else "REVOKE {} ON {}.* FROM %s@%s"
        with self._admin.borrow(self._renew) as query:
            # The grant is named as it was made, since Kamaji escapes nothing in it.
            grants = "SELECT Db, Insert_priv = 'Y', Alter_priv = 'Y' FROM mysql.db WHERE User = %s"
            for database, can_insert, can_alter in query(grants, storage.user):
                if can_insert != writable:
                    query(change.format("INSERT", _quoted(database)), storage.user, _ANY_HOST)
                if can_insert != writable or can_alter != writable:
                    _end_sessions(query, storage.user)
                if can_alter != writable:
                    query(change.format("ALTER", _quoted(database)), storage.user, _ANY_HOST)

    def compact(self, storage: TenantStorage) -> None:
        self._renew()
        with closing(self._as_tenant(storage, connections.STATEMENT_SECONDS)) as connection:
            kine_table.compact(connections.holding(connection, self._renew))
        # The admin rebuilds the table, since that needs the right to insert, which a tenant that is held back lacks.
        with closing(_as_admin(self._access, connections.REWRITE_SECONDS)) as connection:
            connection.run("SET lock_wait_timeout = 2")
            while_renewing(self._renew, lambda: connection.run(f"ALTER TABLE {_quoted(storage.name)}.kine FORCE"))

    @contextmanager
    def snapshot(self, storage: TenantStorage) -> Iterator[Snapshot]:
        self._renew()
        with closing(self._as_tenant(storage, connections.STATEMENT_SECONDS)) as connection:
            query = connections.holding(connection, self._renew)
            query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            query("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
            yield kine_table.snapshot(query, storage.name)

    def load(self, storage: TenantStorage, records: Iterable[Record], above: int) -> None:
        self._renew()
        with closing(self._as_tenant(storage, connections.STATEMENT_SECONDS)) as connection:
            query = connections.holding(connection, self._renew)
            for statement in (_KINE_TABLE, *kine_table.INDEXES):
                query(statement)
            kine_table.load(query, records, above)
            query("ANALYZE TABLE kine")

    def end_login(self, login: str) -> None:
        with self._admin.borrow(self._renew) as query:
            query("DROP USER IF EXISTS %s@%s", login, _ANY_HOST)
            # A session outlives its user, and its open transaction would hold the database for as long as it liked.
            _end_sessions(query, login)

    def erase(self, storage: TenantStorage) -> None:
        self.end_login(storage.user)
        with self._admin.borrow(self._renew) as query:
            query(f"DROP DATABASE IF EXISTS {_quoted(storage.name)}")

    def _as_tenant(self, storage: TenantStorage, seconds: int) -> "_Connection":
        return _Connection(self._access, storage.user, storage.password, storage.certificate, storage.name, seconds)


def _as_admin(access: StoreAccess, seconds: int = connections.STATEMENT_SECONDS) -> "_Connection":
    return _Connection(access, access.username, access.password, access.admin, None, seconds)


def _end_sessions(query: connections.Query, user: str) -> None:
    # The list quotes everyone's statements, and those can hold any bytes. `information_schema.processlist` fails on
    # them, and so would reading this answer as text.
    query("SET character_set_results = binary")
    sessions = query("SHOW PROCESSLIST")
    query("SET character_set_results = utf8mb4")
    for session, login, *_ in sessions:
        if login == user.encode():
            with suppress(errors.DataStoreError):
                query("KILL %s", session)


def _in_grant(query: connections.Query, database: str) -> str:
    """Quotes a database for GRANT, where `_` matches any character unless the server has partial revokes on."""
    is_literal = query("SHOW VARIABLES LIKE 'partial_revokes'") == [("partial_revokes", "ON")]
    return _quoted(database if is_literal else database.replace("_", "\\_")) + ".*"


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


class _Connection:
    def __init__(
        self, access: StoreAccess, user: str, password: str, login: KeyPair | None, database: str | None, seconds: int
    ) -> None:
        host, port = split_host_port(access.endpoints[0])
        try:
            self._connection = pymysql.connect(
                host=host,
                port=port,
                user=user,
                # The library would encode a string as Latin-1.
                password=password.encode(),
                database=database,
                ssl=tls_context(access.ca_bundle, login),
                # The library takes TLS whenever a server offers it, and kine does not. Only a tenant names a database.
                ssl_disabled=bool(database) and not access.ca_bundle,
                connect_timeout=connections.CONNECT_SECONDS,
                read_timeout=seconds,
                write_timeout=seconds,
                autocommit=True,
            )
        except (pymysql.MySQLError, OSError) as error:
            raise _translated(error) from None

    def run(
        self, statement: Any, *parameters: object, seconds: int = connections.STATEMENT_SECONDS
    ) -> connections.Rows:
        """Ignores `seconds`, since the library fixes the time limit when it connects."""
        try:
            with self._connection.cursor() as cursor:
                cursor.execute(statement, parameters or None)
                return list(cursor.fetchall())
        except (pymysql.MySQLError, OSError) as error:
            raise _translated(error) from None

    def close(self) -> None:
        with suppress(pymysql.MySQLError):
            self._connection.close()


def _translated(error: Exception) -> errors.DataStoreError:
    code = error.args[0] if isinstance(error, pymysql.MySQLError) and len(error.args) == 2 else 0
    if code and code != _SHUTTING_DOWN and not _FIRST_CLIENT_ERROR <= code <= _LAST_CLIENT_ERROR:
        # A syntax error would quote the statement, and one of ours has a password.
        return errors.refused(_SERVER, str(error.args[1]).partition(" near ")[0])
    is_tls = code == CR.CR_SSL_CONNECTION_ERROR or isinstance(error.__context__, ssl.SSLError)
    return errors.bad_handshake(_SERVER) if is_tls else errors.unreachable(_SERVER)
