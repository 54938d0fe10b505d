import re
from pathlib import Path

import pytest

from planeyard_core import settings
from planeyard_core.catalog.schemas import Catalog
from planeyard_core.events.schemas import EventType
from planeyard_core.models.documents import load_yaml
from planeyard_core.plans.member_fields import MemberField

ROOT = Path(__file__).parents[2]
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *MANUAL]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    """The page without its code blocks, in which a comment would pass for a heading."""
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def links(page):
    """Each link within the repository, as the file that it names and its anchor."""
    targets = (link.partition("#") for link in re.findall(r"\]\((?!https:)([^)]*)\)", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in targets]


def anchors(page):
    """The anchors that GitHub makes from the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)$", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def first_column(page):
    rows = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs" / page).read_text())
    return {name for row in rows for name in re.findall("`(.*?)`", row)}


def test_every_setting_is_documented():
    classes = (settings.ApiSettings, settings.WorkerSettings, settings.DispatcherSettings)
    documented = {name for name in first_column("reference/settings.md") if name.startswith("PLANEYARD_")}

    assert documented == {f"PLANEYARD_{name.upper()}" for model in classes for name in model.model_fields}


def test_every_reason_of_a_condition_is_documented():
    source = "".join(path.read_text() for folder in ("core", "worker") for path in (ROOT / folder).rglob("*.py"))

    reasons = set(
        re.findall(r'(?:ConditionState\(\s*False,|NotReadyError\(|\b(?:DataStore|Copy)Error\()\s*"(\w+)"', source)
    )

    assert len(reasons) > 15
    assert reasons - {"Deleted"} <= first_column("operating/troubleshooting.md")


def test_every_type_of_event_and_every_field_of_a_member_is_documented():
    assert first_column("selling/events.md") - {"type"} == set(EventType)
    assert first_column("selling/plans.md") >= set(MemberField)


def test_the_example_catalog_parses():
    (example,) = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/operating/running.md").read_text())

    assert Catalog.parse(load_yaml(example.encode(), "example")).plans[0].default


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    assert [path for path, _ in links(page) if not path.exists()] == []
    assert [f"{path.name}#{anchor}" for path, anchor in links(page) if anchor and anchor not in anchors(path)] == []


@each_page
def test_source_paths_exist(page):
    paths = re.findall(r"`(\w+/[\w/]+\.py)`", page.read_text())

    roots = [ROOT, *ROOT.glob("*/planeyard_*")]
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []


def test_the_readme_lists_every_page():
    index = prose(ROOT / "README.md").partition("## Documentation")[2]

    listed = {ROOT / path for path in re.findall(r"(?m)^\| \[.*?\]\((docs/.*?)\)", index)}

    assert listed == set(MANUAL)
