"""Where MAAS's API is, and how a request is signed. The repair service uses this too, without Ansible."""

from __future__ import annotations

import re
import time
import uuid
from urllib.parse import quote

from ...errors import Refusal


def api_root(url: str) -> str:
    """Also takes the address of the web interface, or of the API itself."""
    return re.sub(r"/MAAS(/(r|api)(/.*)?)?$", "", url.strip().rstrip("/")) + "/MAAS/api/2.0"


def parts_of(api_key: str) -> list[str]:
    parts = api_key.strip().split(":")
    if len(parts) != 3 or not all(parts):
        raise Refusal("The MAAS API key must have three parts, with colons between them. Copy all of it.")
    return parts


def headers(key_parts: list[str]) -> dict[str, str]:
    consumer, token, secret = key_parts
    fields = {"version": "1.0", "signature_method": "PLAINTEXT", "consumer_key": consumer, "token": token}
    fields |= {"signature": f"&{secret}", "nonce": uuid.uuid4().hex, "timestamp": str(int(time.time()))}
    return {"Authorization": "OAuth " + ", ".join(f'oauth_{key}="{quote(value)}"' for key, value in fields.items())}
