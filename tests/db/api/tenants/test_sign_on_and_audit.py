"""The settings for OIDC and auditing, as they are checked and shown."""

import pytest

from planeyard_core.models.merge import at_path
from planeyard_core.pki.certificates import new_ca
from planeyard_core.pki.kubeconfig import encode
from planeyard_core.platform.database import utc_now
from tests.support.clients.dashboard import Dashboard
from tests.support.clients.rest import expect, faults, reason
from tests.support.specs import deployment

CA = new_ca("login", utc_now())
OIDC = {"issuerUrl": "https://login.example.test/realms/a", "audiences": ["k8s"]}
AT = "spec.authentication.oidc"


def oidc(**fields):
    return {"authentication": {"oidc": OIDC | fields}}


def flags(*given):
    return deployment(extraArgs={"apiServer": list(given)})


@pytest.mark.parametrize(
    ("spec", "field", "cause"),
    [
        *(
            (oidc(issuerUrl=url), f"{AT}.issuerUrl", "must")
            for url in ("http://a.test", "a.test", "https://u:p@a.test", "https://a.test/?x=1", "https://a.test/#x")
        ),
        *(
            (oidc(issuerUrl=url), f"{AT}.issuerUrl", "must")
            for url in ("https://a.test/%zz", "https://a.test:0", "https://[1]")
        ),
        (oidc(issuerUrl=None), f"{AT}.issuerUrl", "is required"),
        (oidc(issuerUrl="https://kubernetes.default.svc.cluster.local"), f"{AT}.issuerUrl", "service-account"),
        (oidc() | flags(f"--service-account-issuer={OIDC['issuerUrl']}"), f"{AT}.issuerUrl", "service-account"),
        (oidc(audiences=[]), f"{AT}.audiences", "is required"),
        (oidc(audiences=["a", "a"]), f"{AT}.audiences[1]", "twice"),
        (oidc(audiences=[""]), f"{AT}.audiences[0]", "not empty"),
        (oidc(caBundle=encode(CA.certificate)), f"{AT}.caBundle", "not in base64"),
        (oidc(caBundle=CA.certificate[:200] + CA.certificate[-26:]), f"{AT}.caBundle", "valid certificates"),
        (oidc(caBundle=CA.certificate + CA.private_key), f"{AT}.caBundle", "private key"),
        (oidc() | flags("--oidc-issuer-url=https://a.test"), AT, "--oidc-issuer-url"),
        (oidc() | flags("--authentication-config=/a"), AT, "--authentication-config"),
        ({"audit": {"level": "Everything"}}, "spec.audit.level", "Metadata"),
        ({"audit": {"webhook": {}}}, "spec.audit.webhook.url", "is required"),
        ({"audit": {"webhook": {"url": "https://a.test/?token=x"}}}, "spec.audit.webhook.url", "query"),
        ({"audit": {"level": "None", "webhook": {"url": "https://a.test"}}}, "spec.audit.webhook", "nothing"),
        ({"audit": {"level": "Request"}} | flags("--audit-policy-file=/a"), "spec.audit", "--audit-policy-file"),
    ],
)
def test_what_the_api_server_would_not_start_with_is_refused(api, name, spec, field, cause):
    ((found, message),) = faults(api.post("/tenants", json={"name": name, "spec": spec})).items()

    assert (found, cause in message) == (field, True), message
    assert api.tenants(name=name) == []


def test_a_ca_bundle_is_taken_as_people_save_it(api, name):
    saved = "\ufeffsubject=login\r\n" + CA.certificate.replace("\n", "\r\n").strip()

    tenant = api.create(name, spec=oidc(caBundle=saved, issuerUrl=f" {OIDC['issuerUrl']}\n"))

    assert tenant["spec"] == oidc(caBundle=CA.certificate)


def test_a_plan_decides_whether_a_member_may_set_them(api, member, name):
    api.make("plans", name=name, memberFields=[AT, "spec.audit"], spec=oidc(audiences=[]))
    wanted = {"authentication": {"oidc": {"audiences": ["mine"]}}, "audit": {"level": "Request"}}

    refused = faults(member.post("/tenants", json={"name": name, "spec": wanted}), 403)
    tenant = member.create(name, plan=name, spec=wanted)

    assert list(refused) == [f"{AT}.audiences", "spec.audit.level"]
    assert tenant["effectiveSpec"]["authentication"]["oidc"] == OIDC | {"audiences": ["mine"]}


def test_the_default_plan_audits_unless_a_tenant_has_flags_of_its_own(api, name):
    plain, own = api.create(name), api.create(f"{name}-own", spec=flags("--audit-policy-file=/a"))

    assert plain["effectiveSpec"]["audit"] == {"level": "Metadata"}
    assert reason(api.get(f"/tenants/{own['id']}/logs?component=audit")) == "AuditOff"


def test_only_a_pod_of_an_earlier_release_is_said_to_restart_for_sign_on(server, api, name):
    tenant = server.store.pass_for_ready(api.create(name))
    server.store.sql("UPDATE control_planes SET replicas = 1 WHERE id = :id", id=tenant["id"])

    def restarts(spec):
        return expect(api.patch(f"/tenants/{tenant['id']}?dryRun=true", json={"spec": spec}), 202)["impact"][
            "restartsPods"
        ]

    assert (restarts(oidc()), restarts({"audit": {"level": "Request"}})) == (False, True)
    earlier = '{"spec": {"containers": [{"args": ["--secure-port=6443"]}]}}'
    server.store.sql("INSERT INTO pod_templates VALUES (:id, '', CAST(:t AS jsonb))", id=tenant["id"], t=earlier)
    assert restarts(oidc())


def test_the_dashboard_sets_and_clears_both(server, api, name):
    path, admin = f"/tenants/{api.create(name)['id']}", Dashboard(server.url, server.token)
    typed = {
        f"{AT}.issuerUrl": OIDC["issuerUrl"],
        f"{AT}.audiences": "k8s",
        f"{AT}.adminGroups": "Domain Admins\r\nops\r\n",
    }

    for form, values in (("sign-on", typed), ("auditing", {"spec.audit.level": "Request"})):
        admin.send_form(admin.send_form(f"{path}/{form}", values))
    assert api.get(path).json()["spec"] == oidc(adminGroups=["Domain Admins", "ops"]) | {"audit": {"level": "Request"}}

    admin.send_form(admin.send_form(f"{path}/sign-on", dict.fromkeys(typed, "")))
    assert at_path(api.get(path).json(), "effectiveSpec.authentication.oidc") is None
