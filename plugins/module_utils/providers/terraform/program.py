"""Gets the text of `tofu output -json` or `terraform output -json`, which holds sensitive outputs in the clear."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from pathlib import Path

from ... import programs
from ...errors import Refusal, some_of
from .sensitive import mask

PROGRAMS = ("tofu", "terraform")


class Project:
    """A folder of Terraform files, and the program that reads its state."""

    def __init__(self, program: str, directory: Path, workspace: str | None, timeout: float) -> None:
        if not directory.is_dir():
            raise Refusal(f"There is no folder {directory}. Set project_dir to the folder of your .tf files.")
        self._program, self._directory, self._workspace, self._timeout = program, directory, workspace, timeout

    def command(self, *words: str) -> str:
        """The command as the operator would type it."""
        workspace = f"TF_WORKSPACE={shlex.quote(self._workspace)} " if self._workspace else ""
        return workspace + shlex.join([self._program, f"-chdir={self._directory}", *words])

    def outputs(self) -> str:
        if self._workspace:
            self._check_workspace(self._workspace)
        # Asked for one output by name, the program would not say whether that one is sensitive.
        return self._run("output", "-json", "-no-color", workspace=self._workspace or "")

    def _check_workspace(self, name: str) -> None:
        """Reading the outputs of a misspelt workspace would create it."""
        known = [line.strip("* \r") for line in self._run("workspace", "list", "-no-color").splitlines()]
        known = [each for each in known if re.fullmatch(r"\S+", each)]
        if name not in known:
            raise Refusal(f"{self._directory} has no workspace {name}. Choose from {some_of(known)}.")

    def _run(self, *words: str, workspace: str = "") -> str:
        environment = {"PATH": os.environ.get("PATH", os.defpath), "TF_WORKSPACE": workspace, "CHECKPOINT_DISABLE": "1"}
        outcome = programs.run([self._program, f"-chdir={self._directory}", *words], self._timeout, environment)
        command = self.command(*words)
        if outcome.status == programs.TIMED_OUT:
            raise Refusal(
                f"`{command}` gave no answer in {self._timeout:g} s. Check the state's backend, or raise `timeout`."
            )
        if outcome.status:
            reason = _headlines(outcome.stderr) or f"exit status {outcome.status}"
            raise Refusal(f"`{command}` failed: {reason}. Run it yourself to see the whole message.")
        return outcome.stdout


def find_program(chosen: str | None, directory: Path) -> str:
    """`chosen` is a name on PATH, or a path from `directory`."""
    if chosen and "/" in chosen:
        chosen = str(directory / os.path.expanduser(chosen))
    for name in [chosen] if chosen else PROGRAMS:
        if path := shutil.which(name):
            return os.path.abspath(path)
    if chosen:
        raise Refusal(f"The program {chosen} is missing or cannot be run. Install it, or correct `program`.")
    raise Refusal("Neither tofu nor terraform is on PATH. Install one, or give its path in `program`.")


def _headlines(stderr: str) -> str:
    """Only the first line of each error. The lines below it quote the configuration, which can hold secrets."""
    lines = re.findall(r"^(?:Error: |(?=Error |Failed to ))(.+)", stderr, re.MULTILINE)
    text = "; ".join(dict.fromkeys(line.strip().rstrip(".") for line in lines))
    # A backend's address can have a password or a token in it.
    text = re.sub(r"(?<=://)[^\s/]*@|(?<=\w)\?\S+", "", text)
    secret_name = re.compile(r"^TF_VAR_|TOKEN|SECRET|PASSWORD|KEY|CREDENTIALS|CONN_STR")
    return mask(text, {value for name, value in os.environ.items() if secret_name.search(name)})[:500]
