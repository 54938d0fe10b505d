"""A namespace of the management cluster in which someone applies resources."""

from uuid import uuid4

from tests.support.clients.rest import condition


class Team:
    def __init__(self, installation):
        self.api, self.name = installation.api, f"team-{uuid4().hex[:6]}"
        self.until = installation.until
        self.kubectl = installation.within(self.name)
        installation.kubectl("create", "namespace", self.name)

    def tenants(self, **filters):
        return [tenant for tenant in self.api.tenants(**filters) if tenant["status"]["namespace"] == self.name]

    def reaches(self, name, reason, kind="Ready"):
        def found():
            return [t for t in self.tenants(name=name) if condition(t, kind).get("reason") == reason]

        return self.until(found, f"{kind} of {name} has the reason {reason}")[0]

    def events(self):
        events = self.kubectl.items("events", "--field-selector=involvedObject.kind=TenantControlPlane")
        return {event["reason"]: event["type"] for event in events}
