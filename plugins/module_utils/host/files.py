"""Brings a file or directory to its declared state, through Ansible's file helpers."""

from __future__ import annotations

import base64
import grp
import os
import pwd
import shutil
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .. import programs
from ..errors import Refusal
from ..module import Changes
from ..text import with_block
from .modes import read_mode
from .systemd import note_removal

# Root runs or trusts the files in these directories, so no other user may be able to write there.
SYSTEM_TREES = ("/etc", "/usr/local/lib/railyard", "/usr/local/libexec", "/usr/local/sbin")
OTHERS_WRITE = stat.S_IWGRP | stat.S_IWOTH


def check_entry(entry: dict[str, Any]) -> None:
    """Refuses a bad mode or a dangerous removal. Call it on all entries before any of them is written."""
    try:
        _mode(entry)
    except Refusal as error:
        raise Refusal(f"For {entry['path']}, {error}") from error
    if entry["state"] == "absent" and len(Path(entry["path"]).resolve().parts) < 3 and Path(entry["path"]).is_dir():
        raise Refusal(f"{entry['path']} is a top-level directory, which this never removes. Correct that path.")


def ensure_path(module: AnsibleModule, entry: dict[str, Any], declared: set[str], changes: Changes) -> set[str]:
    """Brings one entry of `files` to its declared state, and returns the paths whose content changed.

    `declared` has the paths of all entries; an exclusive directory keeps only those.
    """
    path = Path(entry["path"])
    if entry["state"] == "absent":
        return _remove(module, [path] if os.path.lexists(path) else [], changes)
    rewritten = set()
    if entry["state"] == "directory":
        if not path.is_dir():
            changes.note(f"create {path}/")
            if not module.check_mode:
                _make_directories(path)
        elif entry["exclusive"]:
            rewritten = _remove(module, [child for child in path.iterdir() if str(child) not in declared], changes)
    elif _ensure_content(module, entry, changes):
        rewritten = {str(path)}
    if path.exists() and entry["block"] is not None:
        _close_to_others(module, path, changes)
    elif path.exists() and not _has_attributes(path, entry):
        changes.note(f"set {path} to {entry['owner']}:{entry['group']} {_mode(entry):04o}")
        if not module.check_mode:
            _set_attributes(module, str(path), entry)
    return rewritten


def close_parents(module: AnsibleModule, paths: set[str], changes: Changes) -> None:
    """Removes unsafe write permissions from the system directories above these paths.

    Whoever can write to such a directory could replace the files in it, or add a prolog that root runs.
    """
    parents = {parent for path in paths for parent in Path(path).parents if str(parent) not in paths}
    for parent in sorted(parents):
        if any(map(parent.is_relative_to, SYSTEM_TREES)) and parent.is_dir():
            mode = parent.stat().st_mode
            is_railyards = "railyard" in str(parent)
            if (mode & stat.S_IWOTH or is_railyards) and not mode & stat.S_ISVTX:
                _close_to_others(module, parent, changes)
            if is_railyards and parent.stat().st_uid != 0:
                changes.note(f"give {parent} to root")
                if not module.check_mode:
                    os.chown(parent, 0, -1)


def _close_to_others(module: AnsibleModule, path: Path, changes: Changes) -> None:
    if (mode := stat.S_IMODE(path.stat().st_mode)) & OTHERS_WRITE:
        changes.note(f"set {path} to {mode & ~OTHERS_WRITE:04o}")
        if not module.check_mode:
            path.chmod(mode & ~OTHERS_WRITE)


def edit_text(module: AnsibleModule, path: Path, edit: Callable[[str], str], changes: Changes) -> None:
    """Applies `edit` to an existing file, and keeps its owner and mode.

    The file may hold a password, so no diff is shown.
    """
    before = path.read_text(errors="surrogateescape")
    if (after := edit(before)) != before:
        changes.note(f"edit {path}")
        if not module.check_mode:
            module.atomic_move(_draft(module, path, after.encode(errors="surrogateescape")), str(path.resolve()))


def _draft(module: AnsibleModule, path: Path, content: bytes) -> str:
    """Writes the content to a temporary file beside `path`, and returns that file's name."""
    try:
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".railyard-", delete=False) as draft:
            module.add_cleanup_file(draft.name)
            draft.write(content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    return draft.name


def _ensure_content(module: AnsibleModule, entry: dict[str, Any], changes: Changes) -> bool:
    """Returns whether the content had to change."""
    path = Path(entry["path"]).resolve()
    before = path.read_bytes() if path.exists() else None
    after = _wanted_content(entry, before or b"")
    if after == before or (before is None and entry["block"] is not None and not after):
        return False
    if not module.check_mode:
        _replace(module, entry, path, after)
    if entry["secret_content"] is None and entry.get("show_diff", True):
        changes.note_text(entry["path"], (before or b"").decode(errors="replace"), after.decode(errors="replace"))
    else:
        changes.note(f"write {path} (secret, so no diff)")
    return True


def _replace(module: AnsibleModule, entry: dict[str, Any], path: Path, after: bytes) -> None:
    _make_directories(path.parent)
    candidate = _draft(module, path, after)
    if entry["validate"]:
        outcome = programs.run([*entry["validate"], candidate])
        if outcome.status:
            # A validator quotes the line that it rejects.
            is_secret = entry["secret_content"] is not None
            reason = "its reason would show a secret" if is_secret else outcome.complaint.replace(candidate, str(path))
            raise Refusal(f"{path} was left as it is. {entry['validate'][0]} rejects the new one: {reason}")
    if entry["block"] is not None and path.exists():
        module.atomic_move(candidate, str(path))
        return
    # atomic_move would give a new file the umask's mode for a moment, which is too long for a secret.
    umask = os.umask(0o077)
    try:
        module.atomic_move(candidate, str(path), keep_dest_attrs=False)
    finally:
        os.umask(umask)
    _set_attributes(module, str(path), entry)


def _wanted_content(entry: dict[str, Any], before: bytes) -> bytes:
    if entry["block"] is not None:
        return with_block(before.decode(errors="surrogateescape"), entry["block"]).encode(errors="surrogateescape")
    text = entry["content"] if entry["secret_content"] is None else entry["secret_content"]
    if text is None:
        raise Refusal(f"{entry['path']} has no content. Give content, secret_content or block.")
    return base64.b64decode(text) if entry["base64"] else str(text).encode()


def _remove(module: AnsibleModule, paths: list[Path], changes: Changes) -> set[str]:
    for path in sorted(paths):
        changes.note(f"remove {path}")
        if module.check_mode:
            continue
        note_removal(path)
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    return {str(path) for path in paths}


def _make_directories(path: Path) -> None:
    for directory in reversed([path, *path.parents]):
        if not directory.is_dir():
            directory.mkdir()
            directory.chmod(0o755)


def _mode(entry: dict[str, Any]) -> int:
    default = "0755" if entry["state"] == "directory" else "0644"
    return read_mode(default if entry["mode"] in (None, "") else entry["mode"])


def _has_attributes(path: Path, entry: dict[str, Any]) -> bool:
    try:
        uid = int(entry["owner"]) if entry["owner"].isdigit() else pwd.getpwnam(entry["owner"]).pw_uid
        gid = int(entry["group"]) if entry["group"].isdigit() else grp.getgrnam(entry["group"]).gr_gid
    except KeyError:
        return False
    status = path.stat()
    return (status.st_uid, status.st_gid, status.st_mode & 0o7777) == (uid, gid, _mode(entry))


def _set_attributes(module: AnsibleModule, path: str, entry: dict[str, Any]) -> None:
    path = os.path.realpath(path)
    module.set_owner_if_different(path, entry["owner"], False, expand=False)
    module.set_group_if_different(path, entry["group"], False, expand=False)
    module.set_mode_if_different(path, _mode(entry), False, expand=False)
