"""The dashboard as a browser without JavaScript sees it."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import parse_qsl

import httpx

from planeyard_api.dashboard.app import ROUTES
from tests.support.clients.rest import NO_TLS


@dataclass
class Element:
    tag: str
    attributes: dict[str, str]
    text: str = ""
    inside: list["Element"] = field(default_factory=list)

    def find(self, tag: str | None = None, **attributes: str) -> list["Element"]:
        return [one for one in self.inside if tag in (None, one.tag) and attributes.items() <= one.attributes.items()]


class Screen(HTMLParser):
    def __init__(self, response: httpx.Response) -> None:
        super().__init__()
        self.status, self.url, self.response = response.status_code, response.url, response
        self.page = Element("", {})
        self._open = [self.page]
        self.feed(response.text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        element = Element(tag, {name: value or "" for name, value in attrs})
        for parent in self._open:
            parent.inside.append(element)
        if tag not in ("input", "img", "link", "meta"):
            self._open.append(element)

    def handle_endtag(self, tag: str) -> None:
        while self._open.pop().tag != tag:
            pass

    def handle_data(self, data: str) -> None:
        for element in self._open:
            element.text += data

    @property
    def main(self) -> Element:
        return self.page.find("main")[0]

    @property
    def text(self) -> str:
        return " ".join(self.main.text.split())

    @property
    def notice(self) -> str:
        """The confirmation of the change that has led here."""
        return "".join(one.text for one in self.page.find(id="notice"))

    @property
    def links(self) -> list[str]:
        return [link.attributes["href"] for link in self.page.find("a") if link.attributes["href"] != "#main"]

    @property
    def errors(self) -> dict[str, str]:
        """By the field that each stands beside."""
        notes = {box.attributes.get("id", ""): box.find("p", **{"class": "error"}) for box in self.main.find("div")}
        return {name.removeprefix("about-"): found[0].text for name, found in notes.items() if name and found}

    @property
    def fields(self) -> dict[str, str]:
        """What its form would send untouched."""
        sent: dict[str, str] = {}
        for control in (one for one in self.main.inside if one.tag in ("input", "select", "textarea")):
            name, options = control.attributes["name"], control.find("option")
            if control.attributes.get("type") == "checkbox":
                if "checked" in control.attributes:
                    # The dashboard reads the boxes of one list as the lines of one text.
                    sent[name] = f"{sent.get(name, '')}\n{control.attributes.get('value', 'on')}".lstrip()
            elif options:
                sent[name] = (control.find("option", selected="") or options)[0].attributes["value"]
            else:
                # A browser drops a line break that follows the opening tag.
                is_area = control.tag == "textarea"
                sent[name] = control.text.removeprefix("\n") if is_area else control.attributes.get("value", "")
        return sent


class Dashboard(httpx.Client):
    def __init__(self, url: str, key: str | None = None) -> None:
        super().__init__(base_url=f"{url}/dashboard", follow_redirects=True, timeout=60, verify=NO_TLS, trust_env=False)
        if key:
            self.csrf = Screen(self.post("/sign-in", data={"key": key})).page.find(name="csrf")[0].attributes["value"]

    def see(self, path: str) -> Screen:
        return Screen(self.get(self.base_url.join(path) if path.startswith("/dashboard") else path))

    def send_form(self, screen: Screen | str, changes: dict[str, str] | None = None, **more: str) -> Screen:
        screen = self.see(screen) if isinstance(screen, str) else screen
        actions = [form.attributes.get("action", "") for form in screen.main.find("form")]
        return Screen(self.post(screen.url.join(next(iter(actions), "")), data=screen.fields | (changes or {}) | more))

    def crawl(self) -> dict[str, Screen]:
        """Every page that links lead to."""
        seen: dict[str, Screen] = {}
        waiting = ["/dashboard"]
        while waiting:
            if (path := waiting.pop().partition("#")[0]) not in seen:
                seen[path] = self.see(path)
                waiting += seen[path].links
        return seen

    def sample(self, but: tuple[str, ...] = ()) -> dict[str, Screen]:
        """One page of each route for each set of parameters that links have, unless its path has one of these ends."""
        kinds, seen, waiting = set(), {}, ["/dashboard"]
        while waiting:
            link = waiting.pop(0).partition("#")[0]
            path, _, query = link.partition("?")
            route = next(route.path for route in ROUTES if route.path_regex.match(path))
            kind = route, *sorted(name for name, _ in parse_qsl(query))
            if kind not in kinds and not path.endswith(but) and "pageToken" not in query:
                kinds.add(kind)
                seen[link.removeprefix("/dashboard")] = screen = self.see(link)
                waiting += screen.links
        return seen
