"""Finds out how the user that Ansible connects as logs in and becomes root, so that no change locks them out."""

from __future__ import annotations

import os
import pwd
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .. import programs
from ..records import OperatorAccess
from ..text import BLOCK_BEGIN, BLOCK_END

SUDOERS = Path("/etc/sudoers.d/railyard")
# The files below /etc that can allow or deny logins or sudo to a group.
ACCESS_RULES = ("sudoers", "sudoers.d/*", "doas.conf", "ssh/sshd_config", "ssh/sshd_config.d/*", "security/access.conf")
NO_KEY, LOCAL = "no key", "local"


def read() -> OperatorAccess | None:
    """Returns that user's keys, groups and sudo rules. Returns None for root, whom users_list cannot change."""
    session = _ssh_session()
    try:
        account = pwd.getpwnam(os.environ.get("SUDO_USER") or session.get("USER", "root"))
    except KeyError:
        return None
    if account.pw_uid == 0:
        return None
    name = account.pw_name
    is_admin = any(line.startswith(f"{name} ") for line in _lines([SUDOERS]))
    managed, own = split_keys(_authorized_keys(account))
    rules = _lines(path for pattern in ACCESS_RULES for path in Path("/etc").glob(pattern))
    denials = [line for line in rules if line.lower().startswith(("denygroups", "-", "deny "))]
    return OperatorAccess(
        name=name,
        uid=account.pw_uid,
        shell=account.pw_shell,
        installed_shells=[shell for shell in _lines([Path("/etc/shells")]) if os.access(shell, os.X_OK)],
        is_railyard_admin=is_admin,
        has_other_sudo=is_admin and count_full_grants(programs.run(["sudo", "-n", "-l", "-U", name], 10).stdout) > 1,
        groups=programs.run(["id", "-Gn", "--", name], 10).stdout.split(),
        allowed_names=_words(line for line in rules if line not in denials),
        denied_names=_words(denials),
        managed_keys=managed,
        own_keys=own,
        login=_login(name, session) if managed else None,
    )


def count_full_grants(listing: str) -> int:
    """Counts the rules in the output of `sudo -l` that allow every command without a password."""
    return len(re.findall(r"^ +\((?:ALL|root)\b[^)]*\) (?:\w+: )*NOPASSWD: (?:\w+: )*ALL$", listing, re.MULTILINE))


def split_keys(text: str) -> tuple[list[str], list[str]]:
    """Splits an authorized_keys file into the keys in Railyard's block and the user's own."""
    before, _, rest = text.partition(BLOCK_BEGIN)
    block, _, after = rest.partition(BLOCK_END)
    return _settings(block), _settings(f"{before}\n{after}")


def login_in(message: str) -> str | None:
    """Returns the key's fingerprint from sshd's log line for a login.

    Returns NO_KEY for a login that needed no key, and None when the line does not tell. A certificate gives None,
    because it is trusted for its signer and not for its own key.
    """
    if not message.startswith("Accepted "):
        return None
    key = re.search(r"ssh2: (\S+) (SHA256:\S+)", message)
    if key and not key[1].endswith("-CERT"):
        return key[2]
    return NO_KEY if message.startswith(("Accepted password ", "Accepted gssapi")) else None


def _login(name: str, session: dict[str, str]) -> str | None:
    """Returns how this connection logged in: LOCAL without SSH, and otherwise as `login_in` says."""
    if not session:
        return LOCAL
    address, port = session["SSH_CONNECTION"].split()[:2]
    pattern = rf"^Accepted \S+ for {re.escape(f'{name} from {address} port {port}')} "
    senders = ["_UID=0", "SYSLOG_IDENTIFIER=sshd", "SYSLOG_IDENTIFIER=sshd-session"]
    newest = ["journalctl", "--quiet", "--output=cat", "--reverse", "--lines=1", f"--grep={pattern}", *senders]
    return login_in(programs.run(newest, 10).stdout)


def _ssh_session() -> dict[str, str]:
    """Returns the environment of the SSH session, or an empty one without SSH.

    sudo drops SSH's variables, so this reads the outermost ancestor process that has them.
    """
    session, pid = {}, os.getpid()
    with suppress(OSError):
        while pid > 1:
            entries = Path(f"/proc/{pid}/environ").read_text(errors="replace").split("\0")
            environment = dict(entry.split("=", 1) for entry in entries if "=" in entry)
            if len(environment.get("SSH_CONNECTION", "").split()) == 4:
                session = environment
            pid = int(Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()[1])
    return session


def _authorized_keys(account: pwd.struct_passwd) -> str:
    """Reads the user's authorized_keys.

    It reads as the user, because of root squash, and in another process with a timeout, because the file server may
    hang.
    """
    as_user = ["setpriv", f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
    return programs.run([*as_user, "head", "--bytes=1M", f"{account.pw_dir}/.ssh/authorized_keys"], 5).stdout


def _lines(paths: Iterable[Path]) -> list[str]:
    lines = []
    for path in paths:
        with suppress(OSError):
            lines += _settings(path.read_text(errors="replace"))
    return lines


def _settings(text: str) -> list[str]:
    """Returns the lines that are neither empty nor comments."""
    return [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]


def _words(lines: Iterable[str]) -> list[str]:
    """Returns the words in these access rules that could name a group. In sudoers, those follow a percent sign."""
    naming = re.compile(r"(allowgroups|denygroups|match|permit|deny)\s|[+-]\s*:", re.IGNORECASE)
    return sorted(
        {word for line in lines for word in re.findall(r"[\w.*?-]+" if naming.match(line) else r"%([\w.-]+)", line)}
    )
