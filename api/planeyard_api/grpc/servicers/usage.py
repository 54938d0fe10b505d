from asyncio import to_thread

from planeyard.v1 import usage_pb2 as pb
from planeyard.v1.usage_pb2_grpc import UsageServiceServicer
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.responses import to_message
from planeyard_core.usage.schemas import UsageFilters, UsageQuery


class Usage(Servicer, UsageServiceServicer):
    @rpc
    async def ListUsage(self, call: Call[pb.ListUsageRequest]) -> pb.ListUsageResponse:
        page = await to_thread(self.services.usage.list, call.caller, UsageQuery.parse(call.fields))
        return to_message(page, pb.ListUsageResponse)

    @rpc
    async def ExportUsage(self, call: Call[pb.ExportUsageRequest]) -> pb.ExportUsageResponse:
        file = await to_thread(self.services.usage.export, call.caller, UsageFilters.parse(call.fields))
        return pb.ExportUsageResponse(csv=file.csv)

    @rpc
    async def GetUsageTotals(self, call: Call[pb.GetUsageTotalsRequest]) -> pb.GetUsageTotalsResponse:
        totals = await to_thread(self.services.usage.totals, call.caller, UsageFilters.parse(call.fields))
        return to_message(totals, pb.GetUsageTotalsResponse)
