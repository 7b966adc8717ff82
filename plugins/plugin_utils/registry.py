"""Every component, found by its file: components/ROLE.py plans for the role of that name."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from .planning.component import Component

ROLE_PREFIX = "railyard.gpu."
COMPONENTS: dict[str, Component] = {
    path.stem: import_module(f".components.{path.stem}", __package__).COMPONENT
    for path in sorted(Path(__file__).with_name("components").glob("*.py"))
}
CLUSTER_WIDE = frozenset(name for component in COMPONENTS.values() for name in component.cluster_wide)
SAME_EVERYWHERE = frozenset(name for component in COMPONENTS.values() for name in component.same_everywhere)
SHAPES = {name: shape for component in COMPONENTS.values() for name, shape in component.shapes.items()}
RANGES = {name: limits for component in COMPONENTS.values() for name, limits in component.ranges.items()}


def own_roles(names: Iterable[str]) -> set[str]:
    """The short names of those roles that are Railyard's."""
    return {name.removeprefix(ROLE_PREFIX) for name in names if name.startswith(ROLE_PREFIX)}
