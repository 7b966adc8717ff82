"""From the outputs of Terraform or OpenTofu to hosts."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import Refusal, some_of
from ...text import decode_text
from ..hosts import SourceHost
from . import hosts_output, sensitive
from .program import Project, find_program


class Output(NamedTuple):
    value: object
    is_sensitive: bool


def fetch(options: Mapping[str, Any]) -> list[SourceHost]:
    base = Path(options["directory"]).absolute()
    if options["file"]:
        path = base / os.path.expanduser(options["file"])
        text, origin, to_apply = _read_file(path), str(path), "Apply, and save the outputs again"
    else:
        if options["timeout"] <= 0:
            raise Refusal("`timeout` is not a number of seconds above 0. Correct it.")
        directory = (base / os.path.expanduser(options["project_dir"])).resolve()
        project = Project(find_program(options["program"], base), directory, options["workspace"], options["timeout"])
        text, origin = project.outputs(), f"The answer of `{project.command('output', '-json')}`"
        to_apply = f"Check project_dir, then run `{project.command('apply')}`"
    outputs = parse_outputs(text, origin)
    if not outputs:
        raise Refusal(f"{origin} has no outputs, so nothing is applied yet, or all was destroyed. {to_apply}.")
    return hosts_from(outputs, options["output"])


def parse_outputs(text: str, origin: str) -> dict[str, Output]:
    """No message quotes `text`."""
    fix = "Give all that `tofu output -json` prints, without an output's name."
    if not text.strip():
        raise Refusal(f"{origin} is empty. {fix}")
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        document = None
    if document is None:
        # Raised out here, so that no traceback can lead to the parser's error, which holds the whole text.
        raise Refusal(f"{origin} is not JSON, or is cut off. {fix}")
    if not isinstance(document, dict) or not all(
        isinstance(entry, dict) and isinstance(entry.get("sensitive"), bool) for entry in document.values()
    ):
        raise Refusal(f"{origin} does not say which outputs are sensitive. {fix}")
    return {name: Output(entry.get("value"), entry["sensitive"]) for name, entry in document.items()}


def hosts_from(outputs: Mapping[str, Output], name: str) -> list[SourceHost]:
    if name not in outputs:
        raise Refusal(
            f"There is no output {name}, only {some_of(sorted(outputs))}. "
            "Add it to the root module and apply, or set `output`."
        )
    if outputs[name].is_sensitive:
        raise Refusal(
            f"The output {name} is sensitive, and would reach host variables and the cache. "
            "Move its secrets to another output, remove `sensitive = true`, and apply."
        )
    # Before the shape is checked, because those messages quote names.
    sensitive.refuse_copies(
        outputs[name].value, {key: each.value for key, each in outputs.items() if each.is_sensitive}
    )
    try:
        return hosts_output.read_hosts(outputs[name].value)
    except Refusal as error:
        raise Refusal(f"The output {name} cannot be used. {error}") from None


def _read_file(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}. Correct `file`.") from None
    except Refusal as error:
        raise Refusal(f"{path} {error}. Save the outputs again.") from None
