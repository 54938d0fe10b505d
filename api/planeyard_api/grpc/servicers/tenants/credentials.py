from asyncio import to_thread

from planeyard.v1 import credentials_pb2 as pb
from planeyard.v1.credentials_pb2_grpc import CredentialServiceServicer
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.responses import to_message
from planeyard_core.credentials.schemas import CredentialCreate
from planeyard_core.models.requests import PageQuery


class Credentials(Servicer, CredentialServiceServicer):
    @rpc
    async def CreateCredential(self, call: Call[pb.CreateCredentialRequest]) -> pb.CreateCredentialResponse:
        request = CredentialCreate.parse(call.body())
        issued = await self.services.credentials.create(call.caller, call.uuid("tenantId"), request, call.options())
        return pb.CreateCredentialResponse(credential=to_message(issued, pb.Credential))

    @rpc
    async def ListCredentials(self, call: Call[pb.ListCredentialsRequest]) -> pb.ListCredentialsResponse:
        page = await to_thread(
            self.services.credentials.list, call.caller, call.uuid("tenantId"), PageQuery.parse(call.body())
        )
        return to_message(page, pb.ListCredentialsResponse)

    @rpc
    async def RevokeCredential(self, call: Call[pb.RevokeCredentialRequest]) -> pb.RevokeCredentialResponse:
        credential = await self.services.credentials.revoke(
            call.caller, call.uuid("tenantId"), call.uuid("id"), call.options()
        )
        return pb.RevokeCredentialResponse(credential=to_message(credential, pb.Credential))
