"""A file of sshd_config.d, and the reload that puts it in force."""

from __future__ import annotations

from ...module_utils.text import HEADER
from .entries import Command, File, as_lines

# A copy of what sshd last loaded, so that an interrupted run loses no reload.
LOADED = "/var/lib/railyard-ssh"
RELOAD = 'systemctl try-reload-or-restart ssh && mkdir -p "${1%/*}" && { cat "$0" 2>/dev/null || true; } >"$1"'
IS_LOADED = '[ "$(cat "$0" 2>/dev/null)" = "$(cat "$1" 2>/dev/null)" ]'


def drop_in(name: str, lines: list[str]) -> tuple[File, Command]:
    """Without lines, the file is removed. sshd checks it first, since a bad one would end all logins."""
    path, loaded = f"/etc/ssh/sshd_config.d/{name}.conf", f"{LOADED}/{name}.conf"
    file = File(path=path, state="absent")
    if lines:
        file = File(path=path, content=HEADER + as_lines(lines), validate=["sshd", "-t", "-f"])
    return file, Command(run=["sh", "-c", RELOAD, path, loaded], unless=["sh", "-c", IS_LOADED, path, loaded])
