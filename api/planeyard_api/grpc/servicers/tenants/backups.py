from asyncio import to_thread

from planeyard.v1 import backups_pb2 as pb
from planeyard.v1.backups_pb2_grpc import BackupServiceServicer
from planeyard.v1.tenants_pb2 import Tenant
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.responses import to_message
from planeyard_core.backups.schemas import BackupCreate, BackupQuery, Recover
from planeyard_core.models.requests import PageQuery


class Backups(Servicer, BackupServiceServicer):
    @rpc
    async def CreateBackup(self, call: Call[pb.CreateBackupRequest]) -> pb.CreateBackupResponse:
        tenant_id, request = call.uuid("tenantId"), BackupCreate.parse(call.body())
        backup = await to_thread(self.services.backups.create, call.caller, tenant_id, request, call.options())
        return pb.CreateBackupResponse(backup=to_message(backup, pb.Backup))

    @rpc
    async def GetBackup(self, call: Call[pb.GetBackupRequest]) -> pb.GetBackupResponse:
        backup = await to_thread(self.services.backups.get, call.caller, call.uuid("id"))
        return pb.GetBackupResponse(backup=to_message(backup, pb.Backup))

    @rpc
    async def ListBackups(self, call: Call[pb.ListBackupsRequest]) -> pb.ListBackupsResponse:
        page = await to_thread(self.services.backups.list, call.caller, BackupQuery.parse(call.fields))
        return to_message(page, pb.ListBackupsResponse)

    @rpc
    async def ListTenantBackups(self, call: Call[pb.ListTenantBackupsRequest]) -> pb.ListTenantBackupsResponse:
        tenant_id, query = call.uuid("tenantId"), PageQuery.parse(call.body())
        page = await to_thread(self.services.backups.list_of_tenant, call.caller, tenant_id, query)
        return to_message(page, pb.ListTenantBackupsResponse)

    @rpc
    async def DeleteBackup(self, call: Call[pb.DeleteBackupRequest]) -> pb.DeleteBackupResponse:
        backup = await to_thread(self.services.backups.delete, call.caller, call.uuid("id"), call.options())
        return pb.DeleteBackupResponse(backup=to_message(backup, pb.Backup))

    @rpc
    async def RecoverBackup(self, call: Call[pb.RecoverBackupRequest]) -> pb.RecoverBackupResponse:
        request = Recover.parse(call.body())
        tenant = await to_thread(self.services.backups.recover, call.caller, call.uuid("id"), request, call.options())
        return pb.RecoverBackupResponse(tenant=to_message(tenant, Tenant))
