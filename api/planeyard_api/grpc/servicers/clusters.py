from asyncio import to_thread

from planeyard.v1 import clusters_pb2 as pb
from planeyard.v1.clusters_pb2_grpc import ClusterServiceServicer
from planeyard.v1.rollouts_pb2 import Rollout
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.requests import masked_patches
from planeyard_api.grpc.responses import to_message
from planeyard_core.clusters.schemas import ClusterCreate, ClusterPatch
from planeyard_core.models.requests import PageQuery
from planeyard_core.rollouts.schemas import ClusterDrain


class Clusters(Servicer, ClusterServiceServicer):
    @rpc
    async def CreateCluster(self, call: Call[pb.CreateClusterRequest]) -> pb.CreateClusterResponse:
        request = ClusterCreate.parse(call.body())
        cluster = await to_thread(self.services.clusters.create, call.caller, request, call.options())
        return pb.CreateClusterResponse(cluster=to_message(cluster, pb.Cluster))

    @rpc
    async def GetCluster(self, call: Call[pb.GetClusterRequest]) -> pb.GetClusterResponse:
        cluster = await to_thread(self.services.clusters.get, call.caller, call.request.id)
        return pb.GetClusterResponse(cluster=to_message(cluster, pb.Cluster))

    @rpc
    async def ListClusters(self, call: Call[pb.ListClustersRequest]) -> pb.ListClustersResponse:
        page = await to_thread(self.services.clusters.list, call.caller, PageQuery.parse(call.body()))
        return to_message(page, pb.ListClustersResponse)

    @rpc
    async def UpdateCluster(self, call: Call[pb.UpdateClusterRequest]) -> pb.UpdateClusterResponse:
        documents = masked_patches(pb.Cluster.DESCRIPTOR, call.fields.get("cluster", {}), call.request.update_mask)
        patches = [ClusterPatch.parse(document) for document in documents]
        cluster = await to_thread(self.services.clusters.update, call.caller, call.request.id, patches, call.options())
        return pb.UpdateClusterResponse(cluster=to_message(cluster, pb.Cluster))

    @rpc
    async def DeleteCluster(self, call: Call[pb.DeleteClusterRequest]) -> pb.DeleteClusterResponse:
        cluster = await to_thread(self.services.clusters.delete, call.caller, call.request.id, call.options())
        return pb.DeleteClusterResponse(cluster=to_message(cluster, pb.Cluster))

    @rpc
    async def DrainCluster(self, call: Call[pb.DrainClusterRequest]) -> pb.DrainClusterResponse:
        request = ClusterDrain.parse(call.body())
        rollout = await to_thread(
            self.services.rollouts.drain_cluster, call.caller, call.request.id, request, call.options()
        )
        return pb.DrainClusterResponse(rollout=to_message(rollout, Rollout))
