from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.clients.browser import chromium, sign_in
from tests.support.clients.dashboard import Dashboard

expect.set_options(timeout=120_000)


@pytest.fixture
def page():
    with chromium() as browser:
        page, errors = browser.new_page(), []
        page.set_default_timeout(120_000)
        page.on(
            "console", lambda message: errors.append(message.text) if message.type in ("error", "warning") else None
        )
        page.on("pageerror", errors.append)
        yield page
    assert errors == []


def by_name(url):
    """A browser gives plain HTTP more rights on loopback than users will have."""
    return url.replace("127.0.0.1", "planeyard.test")


def test_a_tenant_is_made_used_scaled_and_deleted_in_a_browser(own, page):
    api, name, phase = own.api, "acme", page.locator("#phase")
    sign_in(page, by_name(own.server.url), api.token)
    page.get_by_role("link", name="New tenant").click()
    page.get_by_label("Name").fill(name)
    with own.dispatcher.stopped():
        page.keyboard.press("Enter")
        expect(page.locator("[aria-current=step]")).to_have_text("Queued")
        page.evaluate("window.isFirstLoad = true")
        page.get_by_text("The spec that runs").click()

    expect(phase).to_have_text("Ready")
    assert page.evaluate("[window.isFirstLoad, document.activeElement.textContent]") == [True, "The spec that runs"]
    expect(page.locator("#spec pre")).to_be_visible()
    expect(page.locator("#operation")).to_have_count(0)

    with page.expect_download() as download:
        page.get_by_role("button", name="Download a kubeconfig").click()
    kubectl = own.kubectl_with(download.value.path().read_text())
    assert (download.value.suggested_filename, "kube-system" in kubectl.names("ns")) == (f"{name}.kubeconfig", True)
    assert download.value.path().read_text().startswith(f"# This grants the role admin in default/{name} until 20")

    page.get_by_role("button", name="Get a join command").click()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    command = page.locator("#secret").inner_text()
    expect(page.get_by_text("It lets any join until 20")).to_be_visible()
    page.get_by_role("link", name="Done").click()
    with closing(Dashboard(own.server.url, api.token)) as plain:
        form = plain.see(f"/tenants/{api.tenants(name=name)[0]['id']}/join-tokens/new")
        assert ["kubeadm join" in plain.send_form(form).text for _ in range(2)] == [True, False]

    page.get_by_role("link", name="Scale").click()
    replicas = page.get_by_label("Replicas")
    replicas.clear()
    replicas.press("Control+V")
    assert (replicas.input_value(), command.split()[:2]) == (command, ["kubeadm", "join"])
    replicas.fill("2")
    page.get_by_role("button", name="Review the changes").click()
    expect(page.locator("#impact")).to_contain_text("No pod restarts")
    page.get_by_role("button", name="Confirm and scale").click()
    expect(page.locator("#pods")).to_have_text("2 of 2 ready")

    page.get_by_role("link", name="Delete").click()
    page.get_by_label(f"Type {name} to confirm").fill(name)
    page.get_by_role("button", name="Review the changes").click()
    expect(page.locator("#impact")).to_contain_text("the API stops answering")
    page.get_by_role("button", name="Confirm and delete the tenant").click()
    expect(phase).to_have_text("Deleted")
    assert api.tenants(name=name) == []


def test_it_fits_a_phone_keeps_its_theme_and_leaves_when_its_key_is_revoked(installation, api, page):
    url, key = by_name(installation.sandbox.url), api.make("api-keys", name="phone", role="admin")
    page.set_viewport_size({"width": 360, "height": 640})
    sign_in(page, url, key["key"])
    ink = "getComputedStyle(document.body).color"
    light = page.evaluate(ink)
    page.get_by_role("button", name="Theme").click()

    for section in page.get_by_role("navigation", name="Sections").get_by_role("link").all_inner_texts():
        with page.expect_navigation():
            page.get_by_role("navigation", name="Sections").get_by_role("link", name=section).click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, section
        assert page.evaluate(ink) != light

    page.goto(f"{url}/dashboard/clusters/named/local")
    expect(page.get_by_text("1 of 1 ready").first).to_be_visible()
    api.delete(f"/api-keys/{key['id']}")
    expect(page.get_by_text("Your session has ended.")).to_be_visible()
