from asyncio import to_thread

from planeyard.v1 import join_tokens_pb2 as pb
from planeyard.v1.join_tokens_pb2_grpc import JoinTokenServiceServicer
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.responses import to_message
from planeyard_core.credentials.schemas import JoinTokenCreate
from planeyard_core.models.requests import PageQuery


class JoinTokens(Servicer, JoinTokenServiceServicer):
    @rpc
    async def CreateJoinToken(self, call: Call[pb.CreateJoinTokenRequest]) -> pb.CreateJoinTokenResponse:
        request = JoinTokenCreate.parse(call.body())
        issued = await self.services.join_tokens.create(call.caller, call.uuid("tenantId"), request, call.options())
        return pb.CreateJoinTokenResponse(join_token=to_message(issued, pb.JoinToken))

    @rpc
    async def ListJoinTokens(self, call: Call[pb.ListJoinTokensRequest]) -> pb.ListJoinTokensResponse:
        page = await to_thread(
            self.services.join_tokens.list, call.caller, call.uuid("tenantId"), PageQuery.parse(call.body())
        )
        return to_message(page, pb.ListJoinTokensResponse)

    @rpc
    async def RevokeJoinToken(self, call: Call[pb.RevokeJoinTokenRequest]) -> pb.RevokeJoinTokenResponse:
        join_token = await self.services.join_tokens.revoke(
            call.caller, call.uuid("tenantId"), call.uuid("id"), call.options()
        )
        return pb.RevokeJoinTokenResponse(join_token=to_message(join_token, pb.JoinToken))
