"""SSSD's configuration, and the rules for the variables that it is made from."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils.errors import Finding
from ...module_utils.slurm import syntax
from ...module_utils.text import HEADER
from .entries import as_lines
from .inputs import Settings

CA_FILE = "/etc/railyard/directory-ca.pem"
SYSTEM_CAS = "/etc/ssl/certs/ca-certificates.crt"
# A change of a group or a key reaches logins within these two, and Slurm's accounts a minute later.
CACHE_SECONDS, MEMORY_CACHE_SECONDS = 30, 10
# There may be thousands of these, and nobody's first login is there.
COMPUTE_CACHE_SECONDS = 300
# Keys that directory_options cannot set, with the variable that does.
OWN_KEYS = {
    "id_provider": "directory_type",
    "min_id": "directory_id_range",
    "max_id": "directory_id_range",
    "ldap_uri": "directory_uris",
    "ldap_default_authtok": "directory_bind_password",
    "simple_allow_groups": "directory_login_groups",
}
TLS_KEYS = ("ldap_tls_reqcert", "ldap_id_use_start_tls", "ldap_auth_disable_tls_never_use_in_production")


def render(settings: Settings, allowed_groups: list[str], only_runs_jobs: bool) -> str:
    low, high = settings["directory_id_range"]
    own = {
        "id_provider": settings["directory_type"],
        "min_id": low,
        "max_id": high,
        # With an empty list, the simple provider would let everybody in.
        "access_provider": "simple" if allowed_groups else "deny",
        "simple_allow_groups": allowed_groups or None,
        "entry_cache_timeout": COMPUTE_CACHE_SECONDS if only_runs_jobs else CACHE_SECONDS,
        "fallback_homedir": "/home/%u",
        "default_shell": "/bin/bash",
        "use_fully_qualified_names": False,
        "ldap_uri": settings["directory_uris"] or None,
        "ldap_search_base": settings["directory_search_base"],
        "ldap_default_bind_dn": settings["directory_bind_dn"],
    }
    if settings["directory_type"] == "ldap":
        own |= {
            "ldap_id_use_start_tls": True,
            "ldap_tls_reqcert": "hard",
            "ldap_tls_cacert": CA_FILE if settings["directory_ca"] else SYSTEM_CAS,
        }
    sections = {
        "sssd": {"domains": settings["directory_domain"]},
        "nss": {"memcache_timeout": MEMORY_CACHE_SECONDS},
        f"domain/{settings['directory_domain']}": syntax.merge(own, settings["directory_options"]),
    }
    lines = [line for name, keys in sections.items() for line in (f"[{name}]", *map(_line, keys.items()))]
    return HEADER + as_lines(lines)


def check_values(settings: Settings) -> Iterator[Finding]:
    ids = settings["directory_id_range"]
    if len(ids) != 2 or not 1000 <= ids[0] <= ids[1]:
        fix = "Give the lowest and highest id of the directory's users and groups, from 1000 up: [100000, 199999]."
        yield Finding("", "directory_id_range is no range", fix)
    for name in ("directory_uris", "directory_search_base") if settings["directory_type"] == "ldap" else ():
        if not settings[name]:
            yield Finding("", f"{name} is missing", "Set it, or turn directory_enabled off.")
    if bool(settings["directory_bind_dn"]) != bool(settings["directory_bind_password"]):
        yield Finding("", "directory_bind_dn and directory_bind_password belong together", "Set both or neither.")
    if (ca := settings["directory_ca"]) and ("BEGIN CERTIFICATE" not in ca or "PRIVATE KEY" in ca):
        fix = "Give the text of the authority's PEM file, without a private key."
        yield Finding("", "directory_ca is not a certificate", fix)
    for key, value in settings["directory_options"].items():
        if not re.fullmatch(r"\w+", key, re.ASCII) or not _text(value).isprintable():
            yield Finding(
                "", f"directory_options cannot hold {key!r} with that value", "Give each setting on one line."
            )
        elif key.lower() in OWN_KEYS:
            yield Finding("", f"{key} does not belong in directory_options", f"Use {OWN_KEYS[key.lower()]}.")
        elif key.lower() in TLS_KEYS and settings["directory_type"] == "ldap":
            fix = "Whoever can pose as the directory can become an administrator. Give its authority in directory_ca."
            yield Finding("", f"directory_options cannot change {key}", fix)


def _line(setting: tuple[str, object]) -> str:
    return f"{setting[0].lower()} = {_text(setting[1])}"


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else syntax.as_text(value)
