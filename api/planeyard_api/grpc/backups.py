from asyncio import to_thread

from planeyard.v1 import backups_pb2 as pb
from planeyard.v1.backups_pb2_grpc import BackupServiceServicer
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.messages import to_message
from planeyard_core.models.backup import BackupCreate, BackupQuery


class Backups(Servicer, BackupServiceServicer):
    @rpc
    async def CreateBackup(self, call: Call[pb.CreateBackupRequest]) -> pb.CreateBackupResponse:
        tenant_id, request = call.uuid("tenantId"), BackupCreate.parse(call.body())
        backup = await to_thread(self.services.backups.create, call.caller, tenant_id, request, call.options())
        return pb.CreateBackupResponse(backup=to_message(backup, pb.Backup()))

    @rpc
    async def GetBackup(self, call: Call[pb.GetBackupRequest]) -> pb.GetBackupResponse:
        backup = await to_thread(self.services.backups.get, call.uuid("id"))
        return pb.GetBackupResponse(backup=to_message(backup, pb.Backup()))

    @rpc
    async def ListBackups(self, call: Call[pb.ListBackupsRequest]) -> pb.ListBackupsResponse:
        page = await to_thread(self.services.backups.list, BackupQuery.parse(call.fields))
        return to_message(page, pb.ListBackupsResponse())

    @rpc
    async def DeleteBackup(self, call: Call[pb.DeleteBackupRequest]) -> pb.DeleteBackupResponse:
        backup = await to_thread(self.services.backups.delete, call.uuid("id"), call.options())
        return pb.DeleteBackupResponse(backup=to_message(backup, pb.Backup()))
