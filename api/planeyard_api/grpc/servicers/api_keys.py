from asyncio import to_thread

from planeyard.v1 import api_keys_pb2 as pb
from planeyard.v1.api_keys_pb2_grpc import ApiKeyServiceServicer
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.responses import to_message
from planeyard_core.access.schemas import ApiKeyCreate, ApiKeyQuery, Revocation


class ApiKeys(Servicer, ApiKeyServiceServicer):
    @rpc
    async def CreateApiKey(self, call: Call[pb.CreateApiKeyRequest]) -> pb.CreateApiKeyResponse:
        request = ApiKeyCreate.parse(call.body())
        api_key = await to_thread(self.services.api_keys.create, call.caller, request, call.options())
        return pb.CreateApiKeyResponse(api_key=to_message(api_key, pb.ApiKey))

    @rpc
    async def GetApiKey(self, call: Call[pb.GetApiKeyRequest]) -> pb.GetApiKeyResponse:
        api_key = await to_thread(self.services.api_keys.get, call.caller, call.uuid("id"))
        return pb.GetApiKeyResponse(api_key=to_message(api_key, pb.ApiKey))

    @rpc
    async def GetOwnApiKey(self, call: Call[pb.GetOwnApiKeyRequest]) -> pb.GetOwnApiKeyResponse:
        api_key = await to_thread(self.services.api_keys.own, call.caller)
        return pb.GetOwnApiKeyResponse(api_key=to_message(api_key, pb.ApiKey))

    @rpc
    async def ListApiKeys(self, call: Call[pb.ListApiKeysRequest]) -> pb.ListApiKeysResponse:
        page = await to_thread(self.services.api_keys.list, call.caller, ApiKeyQuery.parse(call.body()))
        return to_message(page, pb.ListApiKeysResponse)

    @rpc
    async def RevokeApiKey(self, call: Call[pb.RevokeApiKeyRequest]) -> pb.RevokeApiKeyResponse:
        request = Revocation.parse(call.body())
        api_key = await to_thread(self.services.api_keys.revoke, call.caller, call.uuid("id"), request, call.options())
        return pb.RevokeApiKeyResponse(api_key=to_message(api_key, pb.ApiKey))
