from asyncio import to_thread

from planeyard.v1 import rollouts_pb2 as pb
from planeyard.v1.rollouts_pb2_grpc import RolloutServiceServicer
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.requests import masked_patches
from planeyard_api.grpc.responses import to_message
from planeyard_core.operations.schemas import WaitQuery
from planeyard_core.rollouts.schemas import Resumption, RolloutCreate, RolloutPatch, RolloutQuery, RolloutTenantQuery


class Rollouts(Servicer, RolloutServiceServicer):
    @rpc
    async def CreateRollout(self, call: Call[pb.CreateRolloutRequest]) -> pb.CreateRolloutResponse:
        request = RolloutCreate.parse(call.body())
        rollout = await to_thread(self.services.rollouts.create, call.caller, request, call.options())
        return pb.CreateRolloutResponse(rollout=to_message(rollout, pb.Rollout))

    @rpc
    async def GetRollout(self, call: Call[pb.GetRolloutRequest]) -> pb.GetRolloutResponse:
        rollout = await self.services.rollouts.get(call.caller, call.uuid("id"), WaitQuery.parse(call.body()))
        return pb.GetRolloutResponse(rollout=to_message(rollout, pb.Rollout))

    @rpc
    async def ListRollouts(self, call: Call[pb.ListRolloutsRequest]) -> pb.ListRolloutsResponse:
        page = await to_thread(self.services.rollouts.list, call.caller, RolloutQuery.parse(call.body()))
        return to_message(page, pb.ListRolloutsResponse)

    @rpc
    async def ListRolloutTenants(self, call: Call[pb.ListRolloutTenantsRequest]) -> pb.ListRolloutTenantsResponse:
        query = RolloutTenantQuery.parse(call.body())
        page = await to_thread(self.services.rollouts.tenants, call.caller, call.uuid("id"), query)
        return to_message(page, pb.ListRolloutTenantsResponse)

    @rpc
    async def UpdateRollout(self, call: Call[pb.UpdateRolloutRequest]) -> pb.UpdateRolloutResponse:
        documents = masked_patches(pb.Rollout.DESCRIPTOR, call.fields.get("rollout", {}), call.request.update_mask)
        # No field that can be changed is an object, so one patch can both clear and set.
        patch = RolloutPatch.parse({name: value for document in documents for name, value in document.items()})
        rollout = await to_thread(self.services.rollouts.update, call.caller, call.uuid("id"), patch, call.options())
        return pb.UpdateRolloutResponse(rollout=to_message(rollout, pb.Rollout))

    @rpc
    async def PauseRollout(self, call: Call[pb.PauseRolloutRequest]) -> pb.PauseRolloutResponse:
        rollout = await to_thread(self.services.rollouts.pause, call.caller, call.uuid("id"), call.options())
        return pb.PauseRolloutResponse(rollout=to_message(rollout, pb.Rollout))

    @rpc
    async def ResumeRollout(self, call: Call[pb.ResumeRolloutRequest]) -> pb.ResumeRolloutResponse:
        request = Resumption.parse(call.body())
        rollout = await to_thread(self.services.rollouts.resume, call.caller, call.uuid("id"), request, call.options())
        return pb.ResumeRolloutResponse(rollout=to_message(rollout, pb.Rollout))

    @rpc
    async def CancelRollout(self, call: Call[pb.CancelRolloutRequest]) -> pb.CancelRolloutResponse:
        rollout = await to_thread(self.services.rollouts.cancel, call.caller, call.uuid("id"), call.options())
        return pb.CancelRolloutResponse(rollout=to_message(rollout, pb.Rollout))
