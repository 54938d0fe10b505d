from asyncio import to_thread

from planeyard.v1 import clusters_pb2 as pb
from planeyard.v1.clusters_pb2_grpc import ClusterServiceServicer
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.responses import to_message
from planeyard_core.models.requests import PageQuery


class Clusters(Servicer, ClusterServiceServicer):
    @rpc
    async def GetCluster(self, call: Call[pb.GetClusterRequest]) -> pb.GetClusterResponse:
        cluster = await to_thread(self.services.clusters.get, call.caller, call.request.id)
        return pb.GetClusterResponse(cluster=to_message(cluster, pb.Cluster))

    @rpc
    async def ListClusters(self, call: Call[pb.ListClustersRequest]) -> pb.ListClustersResponse:
        page = await to_thread(self.services.clusters.list, call.caller, PageQuery.parse(call.body()))
        return to_message(page, pb.ListClustersResponse)
