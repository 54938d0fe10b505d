from asyncio import to_thread

from planeyard.v1 import datastores_pb2 as pb
from planeyard.v1.datastores_pb2_grpc import DataStoreServiceServicer
from planeyard.v1.rollouts_pb2 import Rollout
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.requests import masked_patches
from planeyard_api.grpc.responses import to_message
from planeyard_core.datastores.schemas import DataStoreCreate, DataStorePatch
from planeyard_core.errors import InvalidError
from planeyard_core.models.requests import PageQuery
from planeyard_core.operations.schemas import WaitQuery
from planeyard_core.rollouts.schemas import DataStoreDrain


class DataStores(Servicer, DataStoreServiceServicer):
    @rpc
    async def CreateDataStore(self, call: Call[pb.CreateDataStoreRequest]) -> pb.CreateDataStoreResponse:
        request = DataStoreCreate.parse(call.body())
        store = await to_thread(self.services.datastores.create, call.caller, request, call.options())
        return pb.CreateDataStoreResponse(data_store=to_message(store, pb.DataStore))

    @rpc
    async def GetDataStore(self, call: Call[pb.GetDataStoreRequest]) -> pb.GetDataStoreResponse:
        store = await self.services.datastores.get(call.caller, call.request.id, WaitQuery.parse(call.body()))
        return pb.GetDataStoreResponse(data_store=to_message(store, pb.DataStore))

    @rpc
    async def ListDataStores(self, call: Call[pb.ListDataStoresRequest]) -> pb.ListDataStoresResponse:
        page = await to_thread(self.services.datastores.list, call.caller, PageQuery.parse(call.body()))
        return to_message(page, pb.ListDataStoresResponse)

    @rpc
    async def UpdateDataStore(self, call: Call[pb.UpdateDataStoreRequest]) -> pb.UpdateDataStoreResponse:
        documents = masked_patches(pb.DataStore.DESCRIPTOR, call.fields.get("dataStore", {}), call.request.update_mask)
        if {"spec": None} in documents:
            raise InvalidError.at("updateMask", "must name fields inside spec, whose credentials cannot be read back")
        patches = [DataStorePatch.parse(document) for document in documents]
        store = await to_thread(self.services.datastores.update, call.caller, call.request.id, patches, call.options())
        return pb.UpdateDataStoreResponse(data_store=to_message(store, pb.DataStore))

    @rpc
    async def DeleteDataStore(self, call: Call[pb.DeleteDataStoreRequest]) -> pb.DeleteDataStoreResponse:
        store = await to_thread(self.services.datastores.delete, call.caller, call.request.id, call.options())
        return pb.DeleteDataStoreResponse(data_store=to_message(store, pb.DataStore))

    @rpc
    async def DrainDataStore(self, call: Call[pb.DrainDataStoreRequest]) -> pb.DrainDataStoreResponse:
        request = DataStoreDrain.parse(call.body())
        rollout = await to_thread(
            self.services.rollouts.drain_datastore, call.caller, call.request.id, request, call.options()
        )
        return pb.DrainDataStoreResponse(rollout=to_message(rollout, Rollout))
