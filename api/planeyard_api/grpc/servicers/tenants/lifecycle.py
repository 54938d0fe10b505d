from asyncio import to_thread

from planeyard.v1 import tenants_pb2 as pb
from planeyard.v1.tenants_pb2_grpc import TenantServiceServicer
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.requests import masked_patches
from planeyard_api.grpc.responses import to_message
from planeyard_core.backups.schemas import Restore
from planeyard_core.rotations.schemas import Rotation
from planeyard_core.tenants.schemas import (
    DeleteOptions,
    Relocation,
    Scale,
    Suspension,
    TenantCreate,
    TenantPatch,
    TenantQuery,
    Transfer,
    Undelete,
)


class Tenants(Servicer, TenantServiceServicer):
    @rpc
    async def CreateTenant(self, call: Call[pb.CreateTenantRequest]) -> pb.CreateTenantResponse:
        request = TenantCreate.parse(call.body())
        tenant = await to_thread(self.services.tenants.create, call.caller, request, call.options())
        return pb.CreateTenantResponse(tenant=to_message(tenant, pb.Tenant))

    @rpc
    async def GetTenant(self, call: Call[pb.GetTenantRequest]) -> pb.GetTenantResponse:
        tenant = await self.services.tenants.get(call.caller, call.uuid("id"))
        return pb.GetTenantResponse(tenant=to_message(tenant, pb.Tenant))

    @rpc
    async def ListTenants(self, call: Call[pb.ListTenantsRequest]) -> pb.ListTenantsResponse:
        page = await to_thread(self.services.tenants.list, call.caller, TenantQuery.parse(call.body()))
        return to_message(page, pb.ListTenantsResponse)

    @rpc
    async def UpdateTenant(self, call: Call[pb.UpdateTenantRequest]) -> pb.UpdateTenantResponse:
        documents = masked_patches(pb.Tenant.DESCRIPTOR, call.fields.get("tenant", {}), call.request.update_mask)
        documents.append({"acceptClientRestart": call.request.accept_client_restart})
        patches = [TenantPatch.parse(document) for document in documents]
        tenant = await to_thread(self.services.tenants.update, call.caller, call.uuid("id"), patches, call.options())
        return pb.UpdateTenantResponse(tenant=to_message(tenant, pb.Tenant))

    @rpc
    async def DeleteTenant(self, call: Call[pb.DeleteTenantRequest]) -> pb.DeleteTenantResponse:
        request = DeleteOptions.parse(call.body())
        tenant = await to_thread(self.services.deletions.delete, call.caller, call.uuid("id"), request, call.options())
        return pb.DeleteTenantResponse(tenant=to_message(tenant, pb.Tenant))

    @rpc
    async def UndeleteTenant(self, call: Call[pb.UndeleteTenantRequest]) -> pb.UndeleteTenantResponse:
        request = Undelete.parse(call.body())
        tenant = await to_thread(
            self.services.deletions.undelete, call.caller, call.uuid("id"), request, call.options()
        )
        return pb.UndeleteTenantResponse(tenant=to_message(tenant, pb.Tenant))

    @rpc
    async def PurgeTenant(self, call: Call[pb.PurgeTenantRequest]) -> pb.PurgeTenantResponse:
        request = DeleteOptions.parse(call.body())
        tenant = await to_thread(self.services.deletions.purge, call.caller, call.uuid("id"), request, call.options())
        return pb.PurgeTenantResponse(tenant=to_message(tenant, pb.Tenant))

    @rpc
    async def GetTenantScale(self, call: Call[pb.GetTenantScaleRequest]) -> pb.GetTenantScaleResponse:
        tenant = await self.services.tenants.get(call.caller, call.uuid("id"))
        replicas = tenant.effective_spec.control_plane.deployment.replicas
        return pb.GetTenantScaleResponse(replicas=replicas, etag=tenant.etag)

    @rpc
    async def ScaleTenant(self, call: Call[pb.ScaleTenantRequest]) -> pb.ScaleTenantResponse:
        scale = Scale.parse(call.body())
        tenant = await to_thread(self.services.tenants.scale, call.caller, call.uuid("id"), scale, call.options())
        return pb.ScaleTenantResponse(tenant=to_message(tenant, pb.Tenant))

    @rpc
    async def SleepTenant(self, call: Call[pb.SleepTenantRequest]) -> pb.SleepTenantResponse:
        tenant = await to_thread(self.services.maintenance.sleep, call.caller, call.uuid("id"), call.options())
        return pb.SleepTenantResponse(tenant=to_message(tenant, pb.Tenant))

    @rpc
    async def WakeTenant(self, call: Call[pb.WakeTenantRequest]) -> pb.WakeTenantResponse:
        tenant = await to_thread(self.services.maintenance.wake, call.caller, call.uuid("id"), call.options())
        return pb.WakeTenantResponse(tenant=to_message(tenant, pb.Tenant))

    @rpc
    async def SuspendTenant(self, call: Call[pb.SuspendTenantRequest]) -> pb.SuspendTenantResponse:
        request = Suspension.parse(call.body())
        tenant = await to_thread(
            self.services.maintenance.suspend, call.caller, call.uuid("id"), request, call.options()
        )
        return pb.SuspendTenantResponse(tenant=to_message(tenant, pb.Tenant))

    @rpc
    async def ResumeTenant(self, call: Call[pb.ResumeTenantRequest]) -> pb.ResumeTenantResponse:
        tenant = await to_thread(self.services.maintenance.resume, call.caller, call.uuid("id"), call.options())
        return pb.ResumeTenantResponse(tenant=to_message(tenant, pb.Tenant))

    @rpc
    async def RefreshTenant(self, call: Call[pb.RefreshTenantRequest]) -> pb.RefreshTenantResponse:
        tenant = await to_thread(self.services.maintenance.refresh, call.caller, call.uuid("id"), call.options())
        return pb.RefreshTenantResponse(tenant=to_message(tenant, pb.Tenant))

    @rpc
    async def RotateTenant(self, call: Call[pb.RotateTenantRequest]) -> pb.RotateTenantResponse:
        request = Rotation.parse(call.body())
        tenant = await to_thread(
            self.services.maintenance.rotate, call.caller, call.uuid("id"), request, call.options()
        )
        return pb.RotateTenantResponse(tenant=to_message(tenant, pb.Tenant))

    @rpc
    async def RestoreTenant(self, call: Call[pb.RestoreTenantRequest]) -> pb.RestoreTenantResponse:
        request = Restore.parse(call.body())
        tenant = await to_thread(
            self.services.maintenance.restore, call.caller, call.uuid("id"), request, call.options()
        )
        return pb.RestoreTenantResponse(tenant=to_message(tenant, pb.Tenant))

    @rpc
    async def RelocateTenant(self, call: Call[pb.RelocateTenantRequest]) -> pb.RelocateTenantResponse:
        request = Relocation.parse(call.body())
        tenant = await to_thread(
            self.services.maintenance.relocate, call.caller, call.uuid("id"), request, call.options()
        )
        return pb.RelocateTenantResponse(tenant=to_message(tenant, pb.Tenant))

    @rpc
    async def TransferTenant(self, call: Call[pb.TransferTenantRequest]) -> pb.TransferTenantResponse:
        request = Transfer.parse(call.body())
        tenant = await to_thread(
            self.services.maintenance.transfer, call.caller, call.uuid("id"), request, call.options()
        )
        return pb.TransferTenantResponse(tenant=to_message(tenant, pb.Tenant))
