"""Names the two halves of each driver. What the API has to know of one is in core, in `datastores/drivers.py`."""

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.datastores.drivers import Driver
from planeyard_worker.drivers.admin import Admin
from planeyard_worker.drivers.etcd.admin import EtcdAdmin
from planeyard_worker.drivers.etcd.rendering import EtcdStorage
from planeyard_worker.drivers.mysql.admin import MysqlAdmin
from planeyard_worker.drivers.mysql.rendering import MysqlStorage
from planeyard_worker.drivers.nats.admin import NatsAdmin
from planeyard_worker.drivers.nats.rendering import NatsStorage
from planeyard_worker.drivers.postgresql.admin import PostgresAdmin
from planeyard_worker.drivers.postgresql.rendering import PostgresStorage
from planeyard_worker.drivers.sqlite.admin import SqliteAdmin
from planeyard_worker.drivers.sqlite.rendering import SqliteStorage
from planeyard_worker.render.blueprint import Storage

_DRIVERS: dict[Driver, tuple[type[Admin], type[Storage]]] = {
    Driver.ETCD: (EtcdAdmin, EtcdStorage),
    Driver.MYSQL: (MysqlAdmin, MysqlStorage),
    Driver.POSTGRESQL: (PostgresAdmin, PostgresStorage),
    Driver.NATS: (NatsAdmin, NatsStorage),
    Driver.SQLITE: (SqliteAdmin, SqliteStorage),
}


def new_admin(access: StoreAccess) -> Admin:
    admin, _ = _DRIVERS[access.driver]
    return admin(access)


def new_storage(datastore: str, access: StoreAccess, name: str, user: str) -> Storage:
    _, storage = _DRIVERS[access.driver]
    return storage(datastore, access, name, user)
