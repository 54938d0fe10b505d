"""What only a browser can show: layout, focus, and what the scripts do."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.clients.browser import chromium, sign_in
from tests.support.clients.dashboard import Dashboard

PHONE = {"width": 360, "height": 640}
# The text of a `pre` scrolls within it, and a head of a table is only for screen readers there.
BEYOND_THE_EDGE = """() => {
    document.querySelectorAll("details").forEach((one) => (one.open = true));
    return [...document.querySelectorAll("body *:not(pre *, thead, thead *, svg *, option)")]
        .filter((one) => one.getBoundingClientRect().right > innerWidth)
        .map((one) => one.outerHTML.slice(0, 80));
}"""
# It returns the inputs that have no label, and from then on notes where the focus has been.
NOTE_FOCUS = """async () => {
    // A browser applies `autofocus` in its next frame, which can come after the page has loaded.
    await new Promise(requestAnimationFrame);
    const form = document.querySelector("main form");
    const controls = [...form.querySelectorAll("input:not([type=hidden]), select, textarea, summary, button")];
    window.unvisited = new Set(controls.filter((one) => one !== document.activeElement));
    form.addEventListener("focusin", ({ target }) => unvisited.delete(target));
    return controls.filter((one) => one.labels && !one.labels.length && !one.matches("button")).map((one) => one.name);
}"""
FOCUS = """() => {
    const one = document.activeElement;
    return one.matches("main summary") && !one.parentNode.open ? "closed" : one.matches("main form button") ? "button"
        : one.matches("select:invalid") ? "unchosen" : one.matches(":invalid") ? "empty" : "";
}"""
LEFT_OUT = """() => [...unvisited, ...document.querySelectorAll("main form :invalid")]
    .filter((one) => !one.matches("button")).map((one) => one.name)"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser, server):
    with browser.new_context(base_url=server.url) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        sign_in(page, server.url, server.token)
        yield page
    assert errors == []


@pytest.fixture(scope="module")
def screens(server, world):
    with closing(Dashboard(server.url, server.token)) as dashboard:
        return dashboard.sample(but=("logs", "audit-log", "nodes"))


def test_on_a_phone_no_figure_or_button_of_any_page_lies_beyond_the_edge(page, screens):
    page.set_viewport_size(PHONE)

    for path in screens:
        page.goto(f"/dashboard{path}")
        assert page.evaluate(BEYOND_THE_EDGE) == [], path


def test_every_form_can_be_filled_in_and_sent_with_the_keyboard_alone(page, screens):
    forms = [path for path, screen in screens.items() if screen.main.find("input", name="seen")]
    # Nothing is carried out, so that each form finds the state that it was linked in.
    page.route("**", lambda route: route.fulfill(status=204) if route.request.method == "POST" else route.fallback())

    for path in {path.partition("?")[0]: path for path in forms}.values():
        page.goto(f"/dashboard{path}")
        assert page.evaluate(NOTE_FOCUS) == [], path
        for _ in range(200):
            if (focus := page.evaluate(FOCUS)) == "button":
                break
            if key := {"closed": "Enter", "unchosen": "ArrowDown", "empty": "x"}.get(focus):
                page.keyboard.press(key)
            page.keyboard.press("Tab")
        assert page.evaluate(LEFT_OUT) == [], path
        with page.expect_request(lambda request: request.method == "POST"):
            page.keyboard.press("Enter")
    assert len(forms) > 40


def test_a_customer_is_found_and_opened_in_two_steps_and_a_filter_suggests_it(page, api):
    api.make("projects", name="corner-bakery", externalId="Acct-4711")

    page.get_by_label("Find a customer").fill("BAKE")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="corner-bakery").click()

    expect(page.get_by_role("heading", level=1)).to_have_text("corner-bakery")
    page.goto("/dashboard/tenants")
    page.get_by_label("Project", exact=True).press_sequentially("t-47")
    expect(page.locator("#projects option")).to_have_text(["corner-bakery (Acct-4711)"])


def test_the_download_takes_the_fields_as_they_are_typed(page):
    page.goto("/dashboard/usage")
    for label, text in (("From", "2020-01-01"), ("Up to", "2020-02-01"), ("Project", "other")):
        page.locator("main").get_by_label(label).first.fill(text)

    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()

    assert download.value.suggested_filename == "usage-other-2020-01-01-to-2020-02-01.csv"


def test_a_form_outlasts_its_session_and_its_secret_does_not_outlast_a_reload(page, server):
    page.goto("/dashboard/webhooks/new")
    page.get_by_label("Name").fill("portal")
    page.get_by_label("URL").fill("https://a.example.test")
    for pattern in ("tenant.*", "operation.failed"):
        page.get_by_label(pattern, exact=True).check()
    page.context.clear_cookies()
    page.get_by_role("button", name="Create the webhook").click()
    page.get_by_label("API key").fill(server.token)
    page.keyboard.press("Enter")

    expect(page.locator("input[name=eventTypes]:checked")).to_have_count(2)
    page.get_by_role("button", name="Create the webhook").dblclick()
    expect(page.locator("#secret")).to_contain_text("whsec_")
    page.reload()
    expect(page.get_by_text("its secret is not shown again")).to_be_visible()
    assert "whsec_" not in page.content()
