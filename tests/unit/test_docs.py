import re
from pathlib import Path

import pytest

from planeyard_core import settings
from planeyard_core.catalog.schemas import Catalog
from planeyard_core.events.schemas import EventType
from planeyard_core.models.documents import load_yaml
from planeyard_core.plans.member_fields import MemberField

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def first_column(page):
    rows = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs" / page).read_text())
    return {name for row in rows for name in re.findall("`(.*?)`", row)}


def test_every_setting_is_documented():
    classes = (settings.ApiSettings, settings.WorkerSettings, settings.DispatcherSettings)
    documented = {name for name in first_column("operating/running.md") if name.startswith("PLANEYARD_")}

    assert documented == {f"PLANEYARD_{name.upper()}" for model in classes for name in model.model_fields}


def test_every_reason_of_a_condition_is_documented():
    source = "".join(path.read_text() for folder in ("core", "worker") for path in (ROOT / folder).rglob("*.py"))

    reasons = set(
        re.findall(r'(?:ConditionState\(\s*False,|NotReadyError\(|\b(?:DataStore|Copy)Error\()\s*"(\w+)"', source)
    )

    assert len(reasons) > 15
    assert reasons - {"Deleted"} <= first_column("reference/status.md")


def test_every_type_of_event_and_every_field_of_a_member_is_documented():
    assert first_column("selling/events.md") - {"type"} == set(EventType)
    assert first_column("selling/plans.md") >= set(MemberField)


def test_the_example_catalog_parses():
    (example,) = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/operating/running.md").read_text())

    assert Catalog.parse(load_yaml(example.encode(), "example")).plans[0].default


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_source_paths_exist(page):
    text = page.read_text()

    links = [page.parent / link for link in re.findall(r"\]\((?!https:|#)([^#)]*)", text)]
    sources = [ROOT / path for path in re.findall(r"`(\w+/[\w/]+\.py)`", text)]

    assert [path for path in links + sources if not path.exists()] == []
