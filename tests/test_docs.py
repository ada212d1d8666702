"""The manual is true: its examples run, and its tables match the code."""

import importlib
import re
from dataclasses import fields

import pytest
from manual import PAGES, ROOT, python_blocks, run_python_blocks

from golf_env import Rules, View, golf_v0
from golf_env.core.observation import RAW_BLOCKS, RELATION_BLOCKS
from golf_train import Config


def table_rows(page):
    lines = (ROOT / "docs" / page).read_text("utf-8").splitlines()
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines if line[:1] == "|"]


@pytest.mark.parametrize("page", [p for p in PAGES if python_blocks(p)], ids=lambda p: p.name)
def test_a_pages_examples_run_in_order_in_an_empty_folder(page, tmp_path, monkeypatch):
    run_python_blocks(page, tmp_path, monkeypatch)


def headings(page):
    """Return the anchors that GitHub gives a page's headings."""
    text = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
    titles = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_to_a_heading_that_it_has(page):
    for name, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in headings(target)), f"{name}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_only_the_changelog_speaks_of_earlier_releases(page):
    assert re.findall(r"\b0\.[1-5]\.0\b|\b(?=\d*[a-f])[0-9a-f]{7}\b", page.read_text("utf-8")) == []


def test_the_observation_table_is_the_layout():
    layout, rows = golf_v0.observation_layout(), table_rows("environment.md")
    expected = [
        [f"`{name}`", shape, f"{layout[name].start}:{layout[name].stop}", meaning]
        for name, shape, meaning, _ in RAW_BLOCKS + RELATION_BLOCKS
    ]
    assert [row for row in rows if len(row) == 4 and re.fullmatch(r"\d+:\d+", row[2])] == expected


@pytest.mark.parametrize(("kind", "page"), [(Rules, "rules.md"), (View, "environment.md")])
def test_every_field_is_in_a_table(kind, page):
    listed = " ".join(row[0] for row in table_rows(page))
    assert [field.name for field in fields(kind) if f"`{field.name}`" not in listed] == []


@pytest.mark.parametrize(
    "module",
    [
        "golf_env",
        "golf_env.golf_v0",
        "golf_agents",
        "golf_train",
        "golf_train.algorithms",
        "golf_train.sb3",
    ],
)
def test_the_api_reference_lists_exactly_the_exported_names(module):
    section = (ROOT / "docs" / "api.md").read_text().split(f"## `{module}`\n")[1].split("\n## ")[0]
    cells = " ".join(re.findall(r"^\| (`.*?) \|", section, re.M))
    assert set(re.findall(r"`(\w+)[(`]", cells)) == set(importlib.import_module(module).__all__)


def test_every_config_key_is_in_a_table():
    listed = " ".join(row[0] for row in table_rows("training.md"))
    keys = [
        f"{name}.{key}" if key else name
        for name, value in Config().model_dump(exclude={"rules", "rllib"}).items()
        for key in (value if isinstance(value, dict) else [""])
    ]
    assert [key for key in keys if f"`{key}`" not in listed] == []
