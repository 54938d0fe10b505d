from tests.db.dashboard.screens import link, part
from tests.support.clients.dashboard import Dashboard
from tests.support.clients.rest import Rest
from tests.support.servers.processes import api_process


def test_a_key_is_shown_once_with_what_it_grants_and_is_revoked_by_name_and_project(api, admin, project):
    form = admin.see(f"/keys/new?project={project}")
    shown, reloaded = (admin.send_form(form, name="portal", ttlSeconds="3600") for _ in range(2))
    key = part(shown, "secret")
    as_member = {"Authorization": f"Bearer {key}"}

    listed = admin.see(link(shown, "Done"))

    assert f"a member key of the project {project}. It works for REST, gRPC and this dashboard until 20" in shown.text
    assert api.get("/tenants", headers=as_member).status_code == 200
    assert (reloaded.status, "pyk_" in reloaded.response.text + listed.response.text) == (409, False)
    assert (part(listed, "total"), f"portal {project} member" in listed.text) == ("1 key", True)
    revocation = admin.see(link(listed, "Revoke"))
    assert (f"key of the project {project}" in part(revocation, "subject"), part(revocation, "warning")) == (True, "")
    assert admin.send_form(revocation).notice == "The key portal is revoked."
    assert api.get("/tenants", headers=as_member).status_code == 401
    assert f"{project} · API key portal revoked" in admin.see("/events?type=api_key.*").text


def test_revoking_the_last_admin_key_says_so_and_names_the_way_back(store, tmp_path):
    with api_process(store, tmp_path) as server:
        admin, api = Dashboard(server.url, server.token), Rest(server.url, server.token)
        own, other = api.get("/api-keys/self").json(), api.make("api-keys", name="other", role="admin")
        form = f"/keys/{own['id']}/revoke"
        assert part(admin.see(f"/keys/{other['id']}/revoke"), "warning") == ""
        assert "the box below revokes the last" in part(admin.see(form), "warning")
        store.sql("UPDATE api_keys SET expires_at = now() WHERE name = 'other'")

        assert part(admin.see(form), "warning").startswith("This is the last admin key.")
        assert "planeyard admin create-key" in part(admin.see(form), "warning")
        assert admin.send_form(form).errors == {"confirm": "is required"}
        assert admin.send_form(form, confirm=own["name"]).url.path == "/dashboard/sign-in"
