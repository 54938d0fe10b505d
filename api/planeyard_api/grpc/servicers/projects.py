from asyncio import to_thread

from planeyard.v1 import projects_pb2 as pb
from planeyard.v1.projects_pb2_grpc import ProjectServiceServicer
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.requests import masked_patches
from planeyard_api.grpc.responses import to_message
from planeyard_core.projects.schemas import ProjectCreate, ProjectPatch, ProjectQuery


class Projects(Servicer, ProjectServiceServicer):
    @rpc
    async def CreateProject(self, call: Call[pb.CreateProjectRequest]) -> pb.CreateProjectResponse:
        request = ProjectCreate.parse(call.body())
        project = await to_thread(self.services.projects.create, call.caller, request, call.options())
        return pb.CreateProjectResponse(project=to_message(project, pb.Project))

    @rpc
    async def GetProject(self, call: Call[pb.GetProjectRequest]) -> pb.GetProjectResponse:
        project = await to_thread(self.services.projects.get, call.caller, call.request.id)
        return pb.GetProjectResponse(project=to_message(project, pb.Project))

    @rpc
    async def ListProjects(self, call: Call[pb.ListProjectsRequest]) -> pb.ListProjectsResponse:
        page = await to_thread(self.services.projects.list, call.caller, ProjectQuery.parse(call.body()))
        return to_message(page, pb.ListProjectsResponse)

    @rpc
    async def UpdateProject(self, call: Call[pb.UpdateProjectRequest]) -> pb.UpdateProjectResponse:
        documents = masked_patches(pb.Project.DESCRIPTOR, call.fields.get("project", {}), call.request.update_mask)
        patches = [ProjectPatch.parse(document) for document in documents]
        project = await to_thread(self.services.projects.update, call.caller, call.request.id, patches, call.options())
        return pb.UpdateProjectResponse(project=to_message(project, pb.Project))

    @rpc
    async def DeleteProject(self, call: Call[pb.DeleteProjectRequest]) -> pb.DeleteProjectResponse:
        project = await to_thread(self.services.projects.delete, call.caller, call.request.id, call.options())
        return pb.DeleteProjectResponse(project=to_message(project, pb.Project))
