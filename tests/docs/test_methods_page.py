import pytest

from askwell.catalog import FAMILIES, load_components
from askwell.core.component import registered
from askwell.core.source import DataSource
from docs.generate_methods import page


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.family)
def test_the_page_explains_every_component_and_parameter(family):
    load_components()
    sections = page().split("\n### ")
    for name, component in registered(family).items():
        assert component.summary(), f"{name} has no docstring"
        opening = f"`{name}`\n\n{component.summary()}"
        (section,) = [section for section in sections if section.startswith(opening)]
        for parameter in component.model_fields.keys() - {"name"}:
            (row,) = [row for row in section.splitlines() if row.startswith(f"| `{parameter}` |")]
            is_explained = family is DataSource or not row.endswith("|  |")
            assert is_explained, f"{name}'s `{parameter}` has no docstring"


def test_values_and_defaults_are_spelled_out():
    assert "| `members` | `5` | whole number ≥ 2, ≤ 200 or list (each: learner) |" in page()
