"""Checks that somebody will be able to log in to new instances, before they are billed."""

from __future__ import annotations

import base64
import json
import re
import shutil
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from ...errors import Refusal, some_of
from ..http import Rejected
from .client import Google, gcloud, metadata_of

IAP_PERMISSION = "iap.tunnelInstances.accessViaIAP"
SUDO_PERMISSION = "compute.instances.osAdminLogin"
KEY = re.compile(r"(?P<user>\w[\w.-]*):(?P<type>(?:ssh|ecdsa|sk)-\S+) +(?P<data>\S+).*", re.ASCII)


def wanted_keys(options: Mapping[str, Any]) -> list[str]:
    """The lines of `ssh_keys`. A wrong one is not quoted, because it may be a private key."""
    keys = []
    for number, entry in enumerate(options["ssh_keys"], 1):
        lines = [line.strip() for line in entry.splitlines() if line.strip()[:1] not in ("", "#")]
        if not lines or not all(map(_user_of, lines)):
            raise Refusal(
                f"Entry {number} of ssh_keys is not USER:KEY with a whole public key, such as "
                "`ubuntu:ssh-ed25519 AAAA...`. Correct it. If you have no key yet, `ssh-keygen -t ed25519` makes one."
            )
        keys += lines
    return keys


def check(options: Mapping[str, Any]) -> list[str]:
    """Return notices."""
    if options["check_iap"] and not shutil.which("gcloud"):
        raise Refusal("SSH through IAP needs gcloud, which is not on PATH. Install it, and run `gcloud auth login`.")
    project = Google(options, below_project=False).get(options["project"])
    metadata = metadata_of(project.get("commonInstanceMetadata", {}))
    uses_os_login = options["os_login"]
    if uses_os_login is None:
        uses_os_login = metadata.get("enable-oslogin", "").lower() in ("true", "1", "y", "yes")
    notices, permissions = [], [IAP_PERMISSION] if options["check_iap"] else []
    if uses_os_login:
        _check_os_login(options)
        permissions.append(SUDO_PERMISSION)
        if options["ssh_keys"]:
            notices.append("OS Login is on, so the instances ignore ssh_keys.")
    else:
        _check_keys([*wanted_keys(options), *metadata.get("ssh-keys", "").splitlines()], options["login_user"])
    if permissions:
        _check_permissions(options, permissions)
    return notices


def _check_keys(keys: list[str], login_user: str | None) -> None:
    users = sorted({user for key in keys if (user := _user_of(key.strip())) and not _has_expired(key)})
    if not users:
        raise Refusal(
            "Nobody could log in, because there is no SSH key in ssh_keys or the project, and OS Login is off. "
            "Set ssh_keys or os_login. If your image has its own way in, set check_login to false."
        )
    if login_user and login_user not in users:
        raise Refusal(f"There is no SSH key for {login_user}, only for {some_of(users)}. Add one to ssh_keys.")


def _check_os_login(options: Mapping[str, Any]) -> None:
    if not shutil.which("gcloud"):
        raise Refusal(
            "OS Login is on, and only gcloud can say whether you can use it. Install it, or set check_login to false."
        )
    printed = gcloud("compute", "os-login", "describe-profile", f"--project={options['project']}", "--format=json")
    try:
        profile = dict(json.loads(printed))
    except (ValueError, TypeError):
        raise Refusal("gcloud printed no OS Login profile. Update it, or set check_login to false.") from None
    if not profile.get("sshPublicKeys"):
        raise Refusal(
            "OS Login is on, and your profile has no SSH key. "
            "Run `gcloud compute os-login ssh-keys add --key-file ~/.ssh/id_ed25519.pub`."
        )
    names = [account["username"] for account in profile.get("posixAccounts", [])]
    if names and options["login_user"] not in (None, *names):
        raise Refusal(
            f"OS Login is on, and there your name is {names[0]}, not {options['login_user']}. "
            "Put that name in ansible_user and login_user, or set os_login to false."
        )


def _check_permissions(options: Mapping[str, Any], permissions: list[str]) -> None:
    manager = Google(options, "cloudresourcemanager", below_project=False)
    try:
        path = f"{options['project']}:testIamPermissions"
        granted = manager.call("POST", path, body={"permissions": permissions}, repeatable=True).get("permissions", [])
    except Rejected as error:
        raise Refusal(
            f"Your right to log in cannot be checked: the Cloud Resource Manager API answered {error.status}. "
            "Run `gcloud services enable cloudresourcemanager.googleapis.com`, or set check_login to false."
        ) from None
    if missing := [permission for permission in permissions if permission not in granted]:
        raise Refusal(
            f"You could not log in, because you lack {' and '.join(missing)} in {options['project']}. "
            "Ask for that. If you have it only for certain instances, set check_login to false."
        )


def _user_of(key: str) -> str | None:
    """The user of a line `USER:TYPE DATA COMMENT`, or None if the key is damaged."""
    if not (match := KEY.fullmatch(key)):
        return None
    try:
        data = base64.b64decode(match["data"], validate=True)
    except ValueError:
        return None
    # The data is a row of fields, each after its length in four bytes. The first repeats the type.
    fields = []
    while len(data) >= 4 and (end := 4 + int.from_bytes(data[:4], "big")) <= len(data):
        fields.append(data[4:end])
        data = data[end:]
    return match["user"] if not data and len(fields) > 1 and fields[0] == match["type"].encode() else None


def _has_expired(key: str) -> bool:
    """Google's console leaves such keys in the project's metadata."""
    if not (match := re.search(r'google-ssh .*"expireOn": *"([^"]*)"', key)):
        return False
    try:
        expiry = datetime.strptime(match[1], "%Y-%m-%dT%H:%M:%S%z")
    except ValueError:
        return True
    return expiry < datetime.now(expiry.tzinfo)
