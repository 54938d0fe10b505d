from asyncio import to_thread

from planeyard.v1 import manifests_pb2 as pb
from planeyard.v1.manifests_pb2_grpc import ManifestServiceServicer
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.responses import to_message
from planeyard_core.manifests.schemas import ExportOptions, ManifestOptions


class Manifests(Servicer, ManifestServiceServicer):
    @rpc
    async def ApplyManifests(self, call: Call[pb.ApplyManifestsRequest]) -> pb.ApplyManifestsResponse:
        manifest_options = ManifestOptions.parse(
            {name: value for name, value in call.body().items() if name != "manifests"}
        )
        data = call.request.manifests.encode()
        applied = await to_thread(self.services.manifests.apply, call.caller, data, manifest_options, call.options())
        return to_message(applied, pb.ApplyManifestsResponse)

    @rpc
    async def GetTenantManifest(self, call: Call[pb.GetTenantManifestRequest]) -> pb.GetTenantManifestResponse:
        form = ExportOptions.parse(call.body()).format
        text = await to_thread(self.services.manifests.export, call.caller, call.uuid("id"), form)
        return pb.GetTenantManifestResponse(manifest=text)
