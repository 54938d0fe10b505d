"""Each class here starts a real server for one kind of datastore, and gives the spec that registers it."""

from planeyard_sandbox.stores.base import Store
from planeyard_sandbox.stores.etcd import Etcd36
from planeyard_sandbox.stores.mysql import Mysql
from planeyard_sandbox.stores.nats import Nats
from planeyard_sandbox.stores.postgresql import Postgresql
from planeyard_sandbox.stores.sqlite import Sqlite

ADDABLE: dict[str, type[Store]] = {store.name: store for store in (Postgresql, Mysql, Nats, Sqlite, Etcd36)}
