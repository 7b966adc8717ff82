"""Generates each role's README.md from its argument spec. Galaxy shows it as the role's page."""

from __future__ import annotations

from pathlib import Path

from plugins.plugin_utils.registry import CLUSTER_WIDE
from plugins.plugin_utils.variables import specs_by_role
from tools import reference
from tools.collection import ROOT, entry_point, paragraphs, roles

NOTICE = "<!-- `make docs` writes this file from meta/argument_specs.yml and defaults/main.yml. -->"
PLAY = """\
- name: Apply the role {role}
  hosts: all
  become: true
  roles: [railyard.gpu.{role}]"""


def render(role: Path) -> str:
    entry = entry_point(role)
    parts = [
        NOTICE,
        f"# railyard.gpu.{role.name}",
        entry["short_description"].rstrip(".") + ".",
        *paragraphs(entry.get("description", [])),
        "## Use",
        _usage(role.name, entry.get("examples")),
        "## Variables",
        *_variables(role.name),
        "The collection's [README](../../README.md) leads to the manual.",
    ]
    return "\n\n".join(part.strip() for part in parts) + "\n"


def _usage(role: str, examples: str | None) -> str:
    if examples:
        return f"```yaml\n{examples.strip()}\n```"
    if (ROOT / f"playbooks/{role}.yml").exists():
        return f"The playbook of the same name runs this role:\n\n```sh\nrailyard run {role} -i INVENTORY\n```"
    return (
        "Railyard's playbooks apply this role where it is needed. In a play of your own, it looks like this, and\n"
        "[the manual](../../docs/own-playbooks.md) says which roles work without a cluster.\n\n"
        f"```yaml\n{PLAY.format(role=role)}\n```"
    )


def _variables(role: str) -> list[str]:
    options = specs_by_role().get(role)
    if not options:
        return ["This role has none of its own. [Variables](../../docs/variables.md) lists those of all roles."]
    table = reference.table(options)
    return [reference.SCOPES, table] if CLUSTER_WIDE.intersection(options) else [table]


def files() -> dict[Path, str]:
    return {role / "README.md": render(role) for role in roles()}
