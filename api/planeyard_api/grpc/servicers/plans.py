from asyncio import to_thread

from planeyard.v1 import plans_pb2 as pb
from planeyard.v1.plans_pb2_grpc import PlanServiceServicer
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.requests import masked_patches
from planeyard_api.grpc.responses import to_message
from planeyard_core.models.base import Document
from planeyard_core.models.requests import PageQuery
from planeyard_core.plans.schemas import PlanCreate, PlanPatch


class Plans(Servicer, PlanServiceServicer):
    @rpc
    async def CreatePlan(self, call: Call[pb.CreatePlanRequest]) -> pb.CreatePlanResponse:
        request = PlanCreate.parse(_with_null_quota(call.body()))
        plan = await to_thread(self.services.plans.create, call.caller, request, call.options())
        return pb.CreatePlanResponse(plan=to_message(plan, pb.Plan))

    @rpc
    async def GetPlan(self, call: Call[pb.GetPlanRequest]) -> pb.GetPlanResponse:
        plan = await to_thread(self.services.plans.get, call.caller, call.request.id)
        return pb.GetPlanResponse(plan=to_message(plan, pb.Plan))

    @rpc
    async def ListPlans(self, call: Call[pb.ListPlansRequest]) -> pb.ListPlansResponse:
        page = await to_thread(self.services.plans.list, call.caller, PageQuery.parse(call.body()))
        return to_message(page, pb.ListPlansResponse)

    @rpc
    async def UpdatePlan(self, call: Call[pb.UpdatePlanRequest]) -> pb.UpdatePlanResponse:
        documents = masked_patches(pb.Plan.DESCRIPTOR, call.fields.get("plan", {}), call.request.update_mask)
        patches = [PlanPatch.parse(_with_null_quota(document)) for document in documents]
        plan = await to_thread(self.services.plans.update, call.caller, call.request.id, patches, call.options())
        return pb.UpdatePlanResponse(plan=to_message(plan, pb.Plan))

    @rpc
    async def DeletePlan(self, call: Call[pb.DeletePlanRequest]) -> pb.DeletePlanResponse:
        plan = await to_thread(self.services.plans.delete, call.caller, call.request.id, call.options())
        return pb.DeletePlanResponse(plan=to_message(plan, pb.Plan))


def _with_null_quota(fields: Document) -> Document:
    """An empty string stands for null, because a message has no null and an unset quota means the default."""
    return fields | {"storageQuota": None} if fields.get("storageQuota") == "" else fields
