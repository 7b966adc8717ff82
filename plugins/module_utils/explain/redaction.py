"""Takes what looks like a secret out of a log, before the log leaves the cluster."""

from __future__ import annotations

import re

REMOVED = "[removed]"
_NAME = r"(?:passw(?:or)?d|passphrase|secret|token|credential|(?:api|access|private|account|auth)[_-]?key)s?"
_VALUE = r"""(?:"[^"\n]*"|'[^'\n]*'|\S+)"""
# The first group of each is kept.
PATTERNS = (
    re.compile(r"()-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----.*?(?:-----END [A-Z ]{0,30}-----|\Z)", re.DOTALL),
    re.compile(r"(\bAuthorization: *|\bBearer +)[^\n]+", re.IGNORECASE),
    re.compile(rf"""({_NAME}[\w-]{{0,20}}["']?[ \t]*[=:][ \t]*|--[\w-]{{0,20}}{_NAME} +){_VALUE}""", re.IGNORECASE),
    re.compile(r"(://)[^/\s@]{1,500}(?=@)"),
    re.compile(r"(\bipmitool\b[^\n]{0,300}? -P *)\S+"),
    # The kernel's audit lines have a command's arguments in hexadecimal.
    re.compile(r"(\bproctitle=)\S+"),
    re.compile(r"()\b(?:MUNGE:[\w+/=]+:|hf_\w{30,}|gh[pousr]_\w{30,}|AKIA[A-Z0-9]{16}|AGE-SECRET-KEY-\w+)"),
)


def redact(text: str) -> str:
    for pattern in PATTERNS:
        text = pattern.sub(rf"\1{REMOVED}", text)
    return text
