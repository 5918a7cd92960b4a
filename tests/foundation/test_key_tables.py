"""The manual's tables of keys and senses are those of the code."""

import inspect
import tomllib

import key_tables
import pytest
from pydantic import TypeAdapter

from docs import api
from migrata import migration
from migrata.core.settings import Settings, models_in
from tests.manual import DOCS

PAGES = [page for page in sorted(DOCS.glob("*.md")) if "<!--" in page.read_text(encoding="utf-8")]
MARKERS = [marker for page in PAGES for marker in key_tables.MARKED.findall(page.read_text(encoding="utf-8"))]


def tables_in(model):
    return [table for field in model.model_fields.values() for table in models_in(field.annotation)]


def all_settings():
    public = [item for package in api.PACKAGES for _, item in api.public(package)]
    found = [item for item in public if inspect.isclass(item) and issubclass(item, Settings)]
    for model in found:
        found += [table for table in tables_in(model) if table not in found]
    return found


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_tables_are_current(page):
    text = page.read_text(encoding="utf-8")
    assert text.count("<!--") == 2 * len(key_tables.MARKED.findall(text)), "a marker is misspelt"
    assert text == key_tables.refreshed(page), "run: python docs/api.py"


def test_every_key_has_a_meaning():
    keys = [(model, key) for model in all_settings() for key in model.model_fields]
    assert [f"{model.__name__}.{key}" for model, key in keys if not key_tables.meaning(model, key)] == []


def test_the_pages_leave_out_no_key_of_a_table_that_they_split():
    tables = [key_tables.listed(marker) for marker in MARKERS if marker != "senses"]
    shown = {(model, key) for model, keys in tables for key in keys}
    for model in tables_in(migration.Scenario):
        assert [key for key in key_tables.own_keys(model) if (model, key) not in shown] == [], model


def test_a_default_typed_as_it_is_shown_changes_nothing():
    for model in all_settings():
        for key, field in model.model_fields.items():
            if (shown := key_tables.default(model, key)).startswith("`"):
                typed = tomllib.loads(f"value = {shown.split('`')[1]}")["value"]
                read = TypeAdapter(field.rebuild_annotation()).validate_python(typed)
                assert read == field.get_default(call_default_factory=True), (model, key)
