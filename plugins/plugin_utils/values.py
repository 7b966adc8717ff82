"""Applies every component's limits to the variables, after their types have been checked."""

from __future__ import annotations

from ..module_utils.errors import Finding
from .planning.inputs import Inputs, Settings
from .planning.shapes import check_ranges, check_shapes
from .registry import COMPONENTS, RANGES, SHAPES


def check_host_values(settings: Settings) -> list[Finding]:
    problems = check_ranges(settings, RANGES) + check_shapes(settings, SHAPES)
    for component in COMPONENTS.values():
        if component.check_values:
            problems += component.check_values(settings)
    return problems


def check_cluster_values(inputs: Inputs) -> list[Finding]:
    problems = check_ranges(inputs.settings, RANGES) + check_shapes(inputs.settings, SHAPES)
    for component in COMPONENTS.values():
        if component.check_cluster_values:
            problems += component.check_cluster_values(inputs)
    return problems
