from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_secret
short_description: Hand out one of Kubernetes's secrets
version_added: 0.2.0
description:
  - Runs on the first controller. Its task needs C(no_log).
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  kind:
    description:
      - V(pki) gives the cluster's certificate authorities, after creating them if there are none.
      - V(token) gives a new token with which hosts can join for an hour.
      - V(kubeconfig) gives the operator's kubeconfig, which is issued anew three months before it expires.
    type: str
    choices: [pki, token, kubeconfig]
    required: true
"""

EXAMPLES = r"""
- name: Make a token
  railyard.gpu.kubernetes_secret: {kind: token}
  no_log: true
"""

RETURN = r"""
secret:
  description: The secret. In check mode it is empty unless it exists already.
  returned: success
  type: raw
  sample: abcdef.0123456789abcdef
"""

import json
import time
from contextlib import suppress
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.disk import write_atomically
from ..module_utils.kubernetes import control, places, settings
from ..module_utils.kubernetes.authority import DAY, OPERATOR_DAYS, Authority
from ..module_utils.kubernetes.certificates import RENEW_DAYS
from ..module_utils.module import Changes, run_module
from ..module_utils.store import Store

ARGUMENTS = {"kind": {"type": "str", "choices": ["pki", "token", "kubeconfig"], "required": True}}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    get = {"pki": pki, "token": token, "kubeconfig": kubeconfig}[module.params["kind"]]
    with Store().locked(read_only=module.check_mode):
        return {"secret": get(changes, module.check_mode)}


def pki(changes: Changes, check_mode: bool) -> dict[str, str]:
    authority = Authority()
    if authority.record() is None:
        changes.note("create Kubernetes's certificate authorities")
        if check_mode:
            return {}
        authority.create()
    return authority.files()


def token(changes: Changes, check_mode: bool) -> str:
    changes.note("create a token")
    return "" if check_mode else control.create_token(control.connect())


def kubeconfig(changes: Changes, check_mode: bool) -> str:
    authority, access = Authority(), settings.access()
    path = authority.directory / "operator.json"
    servers = [f"https://{address}:{places.API_PORT}" for address in access["servers"]] if access else []
    with suppress(OSError, ValueError, TypeError, LookupError):
        kept = json.loads(path.read_bytes())
        if kept["renew_at"] > time.time() and kept["kubeconfig"]["clusters"][0]["cluster"]["server"] == servers[0]:
            return json.dumps(kept["kubeconfig"])
    changes.note("issue the operator's kubeconfig")
    if check_mode or not access:
        return ""
    issued = authority.kubeconfig(access["servers"][0], "railyard-operator", OPERATOR_DAYS)
    renew_at = time.time() + (OPERATOR_DAYS - RENEW_DAYS) * DAY
    write_atomically(path, json.dumps({"format": places.FORMAT, "renew_at": renew_at, "kubeconfig": issued}).encode())
    return json.dumps(issued)


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
