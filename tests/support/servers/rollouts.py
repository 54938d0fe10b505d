"""The rollout's own controller. No pass runs here, so this ends the tenants' operations as passes would."""

from uuid import UUID

from tests.support.clients.rest import expect
from tests.support.clients.rollouts import members_of, read_rollout

OLD, NEW = "v1.34.3", "v1.34.4"
UPGRADE = {"version": NEW}
SUNDAY = {"days": ["Sun"], "start": "02:00", "timeZone": "Europe/Berlin"}


class Fleet:
    def __init__(self, store, api, runner):
        self.store, self.api, self.runner = store, api, runner

    def look(self, rollout):
        """Makes passes until one begins nothing. Returns the tenants whose turn it is."""
        is_due = "SELECT 1 FROM work WHERE subject_id = :id AND due_at <= now()"
        self.store.sql("UPDATE work SET due_at = now() WHERE subject_id = :id", id=rollout["id"])
        while self.store.sql(is_due, id=rollout["id"]):
            self.runner.reconcile(UUID(rollout["id"]))
        return {name: member for name, member in members_of(self.api, rollout).items() if member["state"] == "running"}

    def run(self, rollout, failing=()):
        """Ends each tenant's operation until no other has its turn. Returns their names, in the groups that had it."""
        groups = []
        while running := self.look(rollout):
            groups.append("".join(running))
            for name, member in running.items():
                self.store.pass_for_changed(member, "ContainerFailing" if name in failing else None)
        return groups

    def state(self, rollout):
        return read_rollout(self.api, rollout)["state"]

    def act(self, rollout, verb, **fields):
        return expect(self.api.post(f"/rollouts/{rollout['id']}/{verb}", json=fields), 200)


def versions(api):
    return {tenant["name"]: tenant["effectiveSpec"]["kubernetes"]["version"] for tenant in api.tenants()}
