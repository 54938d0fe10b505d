from asyncio import to_thread

from planeyard.v1 import operations_pb2 as pb
from planeyard.v1.operations_pb2_grpc import OperationServiceServicer
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.responses import to_message
from planeyard_core.operations.schemas import OperationQuery, WaitQuery


class Operations(Servicer, OperationServiceServicer):
    @rpc
    async def GetOperation(self, call: Call[pb.GetOperationRequest]) -> pb.GetOperationResponse:
        operation = await self.services.operations.get(call.caller, call.uuid("id"), WaitQuery.parse(call.body()))
        return pb.GetOperationResponse(operation=to_message(operation, pb.Operation))

    @rpc
    async def ListOperations(self, call: Call[pb.ListOperationsRequest]) -> pb.ListOperationsResponse:
        page = await to_thread(self.services.operations.list, call.caller, OperationQuery.parse(call.fields))
        return to_message(page, pb.ListOperationsResponse)
