from asyncio import to_thread

from planeyard.v1 import webhooks_pb2 as pb
from planeyard.v1.webhooks_pb2_grpc import WebhookServiceServicer
from planeyard_api.grpc.calls import Call, Servicer, rpc
from planeyard_api.grpc.requests import masked_patches
from planeyard_api.grpc.responses import to_message
from planeyard_core.models.requests import PageQuery
from planeyard_core.webhooks.schemas import DeliveryQuery, WebhookCreate, WebhookPatch


class Webhooks(Servicer, WebhookServiceServicer):
    @rpc
    async def CreateWebhook(self, call: Call[pb.CreateWebhookRequest]) -> pb.CreateWebhookResponse:
        request = WebhookCreate.parse(call.body())
        webhook = await to_thread(self.services.webhooks.create, call.caller, request, call.options())
        return pb.CreateWebhookResponse(webhook=to_message(webhook, pb.Webhook))

    @rpc
    async def GetWebhook(self, call: Call[pb.GetWebhookRequest]) -> pb.GetWebhookResponse:
        webhook = await to_thread(self.services.webhooks.get, call.caller, call.request.id)
        return pb.GetWebhookResponse(webhook=to_message(webhook, pb.Webhook))

    @rpc
    async def ListWebhooks(self, call: Call[pb.ListWebhooksRequest]) -> pb.ListWebhooksResponse:
        page = await to_thread(self.services.webhooks.list, call.caller, PageQuery.parse(call.body()))
        return to_message(page, pb.ListWebhooksResponse)

    @rpc
    async def UpdateWebhook(self, call: Call[pb.UpdateWebhookRequest]) -> pb.UpdateWebhookResponse:
        documents = masked_patches(pb.Webhook.DESCRIPTOR, call.fields.get("webhook", {}), call.request.update_mask)
        patches = [WebhookPatch.parse(document) for document in documents]
        webhook = await to_thread(self.services.webhooks.update, call.caller, call.request.id, patches, call.options())
        return pb.UpdateWebhookResponse(webhook=to_message(webhook, pb.Webhook))

    @rpc
    async def DeleteWebhook(self, call: Call[pb.DeleteWebhookRequest]) -> pb.DeleteWebhookResponse:
        webhook = await to_thread(self.services.webhooks.delete, call.caller, call.request.id, call.options())
        return pb.DeleteWebhookResponse(webhook=to_message(webhook, pb.Webhook))

    @rpc
    async def RotateWebhook(self, call: Call[pb.RotateWebhookRequest]) -> pb.RotateWebhookResponse:
        webhook = await to_thread(self.services.webhooks.rotate, call.caller, call.request.id, call.options())
        return pb.RotateWebhookResponse(webhook=to_message(webhook, pb.Webhook))

    @rpc
    async def ListDeliveries(self, call: Call[pb.ListDeliveriesRequest]) -> pb.ListDeliveriesResponse:
        query = DeliveryQuery.parse(call.body())
        page = await to_thread(self.services.webhooks.deliveries, call.caller, call.request.id, query)
        return to_message(page, pb.ListDeliveriesResponse)

    @rpc
    async def Redeliver(self, call: Call[pb.RedeliverRequest]) -> pb.RedeliverResponse:
        ids = call.request.id, call.uuid("deliveryId")
        delivery = await to_thread(self.services.webhooks.redeliver, call.caller, *ids, call.options())
        return pb.RedeliverResponse(delivery=to_message(delivery, pb.Delivery))
