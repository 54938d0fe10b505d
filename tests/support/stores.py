from planeyard_core.models.base import Document
from planeyard_core.models.datastore_spec import DataStoreSpec
from planeyard_core.store_access import StoreAccess, access_of, inline_values


def access_to(spec: Document) -> StoreAccess:
    parsed = DataStoreSpec.parse(spec)
    return access_of(parsed, inline_values(parsed))
