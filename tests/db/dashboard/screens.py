"""Reads the parts of pages that several files of tests look at."""

from tests.support.clients.dashboard import Dashboard, Element, Screen


def names(screen: Screen) -> list[str]:
    return [row.find("a")[0].text for row in screen.main.find("tr")[1:]]


def attention(screen: Screen) -> dict[str, str]:
    cards = [card for card in screen.main.find("section") if card.text.strip().startswith("Needs attention")]
    return {item.find("a")[0].text: " ".join(item.text.split()) for card in cards for item in card.find("li")}


def actions(screen: Screen) -> list[str]:
    return [one.text for bar in screen.main.find(id="actions") for one in bar.inside if one.tag in ("a", "button")]


def facts(part: Screen | Element) -> dict[str, str]:
    """Returns each term of the description lists with its text."""
    within = part.main if isinstance(part, Screen) else part
    return {
        term.text: " ".join(said.text.split()) for term, said in zip(within.find("dt"), within.find("dd"), strict=True)
    }


def impact(screen: Screen) -> str:
    assert screen.main.find(id="impact"), (screen.errors, screen.text)
    return " ".join(screen.main.find(id="impact")[0].text.split())


def confirm(dashboard: Dashboard, path: str, typed: dict[str, str] | None = None) -> Screen:
    """Goes through both steps of a form."""
    reviewed = dashboard.send_form(path, typed)
    assert impact(reviewed)
    return dashboard.send_form(reviewed)


def part(screen: Screen, element_id: str) -> str:
    """Returns the text of the element with that id, and nothing if there is none."""
    return " ".join(word for one in screen.main.find(id=element_id) for word in one.text.split())


def link(screen: Screen, label: str) -> str:
    return next(one.attributes["href"] for one in screen.main.find("a") if one.text == label)
