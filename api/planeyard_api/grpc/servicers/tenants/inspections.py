from planeyard.v1 import inspections_pb2 as pb
from planeyard.v1.inspections_pb2_grpc import InspectionServiceServicer
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.responses import to_message
from planeyard_core.inspections.schemas import LogQuery, NodeQuery


class Inspections(Servicer, InspectionServiceServicer):
    @rpc
    async def GetLogs(self, call: Call[pb.GetLogsRequest]) -> pb.GetLogsResponse:
        log = await self.services.inspections.log(call.caller, call.uuid("tenantId"), LogQuery.parse(call.body()))
        return to_message(log, pb.GetLogsResponse)

    @rpc
    async def ListNodes(self, call: Call[pb.ListNodesRequest]) -> pb.ListNodesResponse:
        page = await self.services.inspections.nodes(call.caller, call.uuid("tenantId"), NodeQuery.parse(call.body()))
        return to_message(page, pb.ListNodesResponse)
