"""The backup's format: a gzipped tar file of plain files, whose last member lists the others with their checksums."""

from __future__ import annotations

import gzip
import hashlib
import io
import json
import os
import shutil
import tarfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ..errors import Refusal
from . import encryption, space

# Format 2 has no Slurm, which is null in its manifest. Either format may have a snapshot of etcd.
FORMAT, FORMAT_WITHOUT_SLURM = 1, 2
MANIFEST, SNAPSHOT = "manifest.json", "kubernetes/etcd.db"
OF_STORE = ("store/cluster.json", "store/secrets/munge.key")
ESSENTIAL = {FORMAT: (*OF_STORE, "accounting.sql", "state/node_state"), FORMAT_WITHOUT_SLURM: (*OF_STORE, SNAPSHOT)}


def files_in(directory: Path) -> dict[str, Path]:
    return {str(path.relative_to(directory)): path for path in sorted(directory.rglob("*")) if path.is_file()}


def pack(directory: Path, facts: Mapping[str, Any], target: Path, recipients: Sequence[str] = ()) -> None:
    """Writes the directory's files and a manifest with `facts` to `target`.

    The archive gets that name only when it is complete. With recipients it is encrypted as it is written, so the disk
    never has a plain archive.
    """
    members, partial = files_in(directory), target.with_name(f".{target.name}.part")
    number = FORMAT_WITHOUT_SLURM if facts.get("slurm", "") is None else FORMAT
    if missing := [name for name in ESSENTIAL[number] if name not in members]:
        raise Refusal(f"This controller has no {missing[0]} to back up. Run site.yml first.")
    manifest = {"format": number, **facts, "files": {name: _checksum(path) for name, path in members.items()}}
    entry, text = tarfile.TarInfo(MANIFEST), json.dumps(manifest, indent=1).encode()
    entry.size = len(text)
    try:
        with (
            space.writing_to(target.parent),
            open(partial, "wb", opener=lambda path, flags: os.open(path, flags | os.O_NOFOLLOW, 0o600)) as file,
        ):
            with (
                encryption.encrypting(file, recipients) if recipients else nullcontext(file) as stream,
                gzip.GzipFile("", "wb", 3, stream) as compressed,
                tarfile.open(fileobj=compressed, mode="w|", dereference=True) as archive,
            ):
                for name, path in members.items():
                    archive.add(path, name)
                archive.addfile(entry, io.BytesIO(text))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def unpack(source: Path, directory: Path) -> dict[str, Any]:
    """Extracts an archive into an empty directory, checks every file against the manifest, and returns the manifest."""
    try:
        if encryption.is_encrypted(source):
            raise Refusal("The backup is encrypted. Give it to the playbook restore, with restore_identity.")
        with (
            space.writing_to(directory),
            gzip.open(source) as stream,
            tarfile.open(fileobj=stream, mode="r|") as archive,
        ):
            for member in archive:
                _extract(member, archive.extractfile(member) if member.isfile() else None, directory)
            stream.read(2**20)  # gzip's own checksum, which covers the manifest too, is at the very end.
        manifest = dict(json.loads((directory / MANIFEST).read_bytes()))
        if manifest["format"] > max(ESSENTIAL):
            raise Refusal(f"The backup has format {manifest['format']}, from a newer Railyard. Upgrade the collection.")
        found = {name: _checksum(path) for name, path in files_in(directory).items() if name != MANIFEST}
        names = sorted({*found, *manifest["files"], *ESSENTIAL[manifest["format"]]})
        if wrong := [name for name in names if found.get(name, "") != manifest["files"].get(name)]:
            raise ValueError(f"{wrong[0]} does not match the manifest")
    except (tarfile.TarError, zlib.error, EOFError, OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise Refusal(f"This is no whole Railyard backup ({error}). Nothing was changed: give another.") from error
    return manifest


def _extract(member: tarfile.TarInfo, content: IO[bytes] | None, directory: Path) -> None:
    name = PurePosixPath(member.name)
    if member.isdir():  # Railyard writes none, but an archive that was repacked with tar has them.
        return
    if content is None or name.is_absolute() or ".." in name.parts:
        raise ValueError(f"{member.name!r} is not a plain file within it")
    (directory / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(directory / name, "xb", opener=lambda path, flags: os.open(path, flags, member.mode & 0o755)) as file:
        shutil.copyfileobj(content, file)


def _checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()
