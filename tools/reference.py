"""Prints docs/variables.md from the roles' argument specs. Run it with `make docs`."""

from __future__ import annotations

import json
from typing import Any

from plugins.plugin_utils.variables import CLUSTER_WIDE, specs_by_role

INTRODUCTION = """\
# Variables

No variable is required. Those marked *cluster* have one value for the whole cluster: put them in `group_vars/all`.
The others can differ from host to host. `make docs` writes this page from the roles' argument specs.
"""


def rows(options: dict[str, Any], prefix: str, shown: list[dict[str, Any]]) -> list[str]:
    lines = []
    for name, spec in options.items():
        kind = spec["type"] + (f" of {spec['elements']}" if "elements" in spec else "")
        scope = ", *cluster*" if not prefix and name in CLUSTER_WIDE else ""
        default = spec.get("default")
        shown_default = (
            "required" if spec.get("required") else "" if default in (None, [], {}) else f"`{json.dumps(default)}`"
        )
        meaning = spec["description"] + (f" One of {', '.join(spec['choices'])}." if "choices" in spec else "")
        nested = spec.get("options")
        repeated = nested in shown
        lines.append(
            f"| `{prefix}{name}` | {kind}{scope} | {shown_default} | {meaning}{' Options as above.' * repeated} |"
        )
        if nested and not repeated:
            shown.append(nested)
            lines += rows(nested, f"{name}[]." if spec["type"] == "list" else f"{name}.", shown)
    return lines


def render() -> str:
    sections = [
        "\n".join(
            [f"## {role}\n", "| Variable | Type | Default | Meaning |", "|---|---|---|---|", *rows(options, "", [])]
        )
        for role, options in specs_by_role().items()
    ]
    return "\n".join([INTRODUCTION, "\n\n".join(sections)])


if __name__ == "__main__":
    print(render())
