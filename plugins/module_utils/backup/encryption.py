"""Encrypts backups with age. The controller has only public keys, so it cannot open the backups that it writes."""

from __future__ import annotations

import base64
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from .. import programs
from ..errors import Refusal

SUFFIX = ".age"
HEADER = b"age-encryption.org/"
SECONDS = 6 * 3600
BECH32_LETTERS = "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
BECH32_GENERATOR = (0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3)


def recipients_in(entries: Sequence[str]) -> list[str]:
    """Returns the public keys in backup_recipients, where one entry may be a whole file of keys.

    It refuses a bad entry without showing it, because that might be a private key.
    """
    recipients = []
    for number, entry in enumerate(entries, 1):
        lines = [line.split() for line in entry.lstrip("\ufeff").splitlines()]
        keys = [" ".join(words[:2]) for words in lines if words and not words[0].startswith("#")]
        if not keys or not all(_is_age_key(key) or _is_ssh_key(key) for key in keys):
            raise Refusal(
                f"Entry {number} of backup_recipients is not a whole public key. "
                "Give what `age-keygen -y KEY_FILE` prints, or the .pub file's content for an Ed25519 or RSA key."
            )
        recipients += keys
    return recipients


def _is_age_key(key: str) -> bool:
    """Whether this is an age public key with a correct Bech32 checksum, which catches typing mistakes."""
    if not re.fullmatch(f"age1[{BECH32_LETTERS}]{{58}}", key):
        return False
    prefix = [*(byte >> 5 for byte in b"age"), 0, *(byte & 31 for byte in b"age")]
    checksum = 1
    for value in [*prefix, *map(BECH32_LETTERS.index, key[4:])]:
        top, checksum = checksum >> 25, (checksum & 0x1FFFFFF) << 5 ^ value
        for bit, term in enumerate(BECH32_GENERATOR):
            if top >> bit & 1:
                checksum ^= term
    return checksum == 1


def _is_ssh_key(key: str) -> bool:
    kind, _, encoded = key.partition(" ")
    try:
        rest = base64.b64decode(encoded, validate=True)
    except ValueError:
        return False
    fields = []
    while len(rest) >= (end := 4 + int.from_bytes(rest[:4], "big")):
        fields.append(rest[4:end])
        rest = rest[end:]
    if rest or fields[:1] != [kind.encode()]:
        return False
    if kind == "ssh-rsa":
        return len(fields) == 3 and len(fields[2]) >= 256  # age wants 2048 bits or more.
    return kind == "ssh-ed25519" and len(fields) == 2 and len(fields[1]) == 32


@contextmanager
def encrypting(target: IO[bytes], recipients: Sequence[str]) -> Iterator[IO[bytes]]:
    """Yields a stream whose data is encrypted and written to `target`."""
    if not (age := shutil.which("age", path=programs.SYSTEM_PATH)):
        raise Refusal("age is not installed on the controller. Run `apt-get install age` there.")
    command = [age, "--encrypt", *(f"--recipient={recipient}" for recipient in recipients)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=target, stderr=subprocess.PIPE) as process:
        assert process.stdin
        with suppress(BrokenPipeError):  # age has failed, and says why below.
            yield process.stdin
        complaint = process.communicate()[1].decode(errors="replace")
    if process.returncode:
        raise Refusal(f"age could not encrypt the backup: {_first_line(complaint)}")


def is_encrypted(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(HEADER)) == HEADER


def decrypt(source: Path, identity: Path | None, target: Path) -> None:
    if identity is None or not identity.is_file():
        raise Refusal("The backup is encrypted. Name the file of its private key with -e restore_identity=FILE.")
    if not (age := shutil.which("age")):
        raise Refusal("The backup is encrypted, and age is not installed on this machine. Run `apt-get install age`.")
    options = [f"--identity={identity.absolute()}", f"--output={target.absolute()}"]
    outcome = programs.run([age, "--decrypt", *options, str(source.absolute())], SECONDS)
    if outcome.status:
        target.unlink(missing_ok=True)
        raise Refusal(
            f"age could not open the backup: {_first_line(outcome.complaint)}. Nothing was changed. "
            "Give a whole backup, and in restore_identity one of its private keys, without a passphrase."
        )


def _first_line(complaint: str) -> str:
    return complaint.partition("\n")[0].removeprefix("age: error: ")
