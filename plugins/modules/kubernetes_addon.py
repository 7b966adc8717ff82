from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_addon
short_description: Make Kubernetes hold a set of objects, and the Helm charts that they need
version_added: 0.2.0
description:
  - Runs on the first controller.
  - Objects that an earlier call put into the set, and that are no longer given, are deleted.
  - Namespaces and Secrets are never deleted.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  name:
    description: The name of the set.
    type: str
    required: true
  objects:
    description: The objects, in the order in which they are applied.
    type: list
    elements: dict
    default: []
  charts:
    description: Charts to install first. Each has C(release), C(namespace), C(source), C(version) and C(values).
    type: list
    elements: dict
    default: []
  unwanted_charts:
    description: Charts to uninstall last, in the same form.
    type: list
    elements: dict
    default: []
  helm:
    description: The path of Helm as C(program), and its C(environment).
    type: dict
  namespace:
    description: The namespace of the Secrets.
    type: str
  random_secrets:
    description: Secrets that get a random content if they do not exist, each with the key of that content.
    type: dict
    default: {}
  sssd_conf:
    description: The content of the Secret C(sssd).
    type: str
"""

EXAMPLES = r"""
- name: Remove all that was applied for Kueue
  railyard.gpu.kubernetes_addon: {name: kueue}
"""

RETURN = r"""
changes:
  description: One line for each change that was made or, in check mode, would be made.
  returned: always
  type: list
  elements: str
  sample: ["create DaemonSet kube-system/railyard-gpu-plugin"]
"""

import base64
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.kubernetes import charts, control
from ..module_utils.kubernetes.api import Object
from ..module_utils.kubernetes.objects import ObjectSet
from ..module_utils.module import Changes, run_module

ENTRIES = {"type": "list", "elements": "dict", "default": []}
ARGUMENTS = {
    "name": {"type": "str", "required": True},
    "objects": ENTRIES,
    "charts": ENTRIES,
    "unwanted_charts": ENTRIES,
    "helm": {"type": "dict"},
    "namespace": {"type": "str"},
    "random_secrets": {"type": "dict", "default": {}, "no_log": False},
    "sssd_conf": {"type": "str", "no_log": True},
}
KEY_BYTES = 1024


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    for change in converge(module.params, module.check_mode):
        changes.note(change)
    return {}


def converge(params: dict[str, Any], check_mode: bool) -> Iterator[str]:
    own = ObjectSet(control.connect(), params["name"], check_mode)
    namespaces = [each for each in params["objects"] if each["kind"] == "Namespace"]
    yield from change_charts(params["helm"], params["charts"], True, check_mode)
    yield from own.apply(namespaces)
    for name, key in params["random_secrets"].items():
        if not own.has(new := secret(name, params["namespace"], key, secrets.token_bytes(KEY_BYTES))):
            yield from own.apply([new])
    if params["sssd_conf"]:
        yield from own.apply([secret("sssd", params["namespace"], "sssd.conf", params["sssd_conf"].encode())])
    yield from own.apply([each for each in params["objects"] if each not in namespaces])
    yield from own.prune(params["objects"])
    yield from change_charts(params["helm"], params["unwanted_charts"], False, check_mode)


def change_charts(helm: dict[str, Any], listed: list[charts.Chart], is_wanted: bool, check_mode: bool) -> Iterator[str]:
    if not listed:
        return
    if not Path(helm["program"]).exists() and (check_mode or not is_wanted):
        yield from (f"install the chart {chart['release']}" for chart in listed if is_wanted)
        return
    with charts.helm_for(helm["program"], helm["environment"]) as program:
        for chart in listed:
            if is_wanted and not program.is_current(chart):
                yield f"install the chart {chart['release']}"
                if not check_mode:
                    program.install(chart)
            elif not is_wanted and program.is_installed(chart):
                yield f"uninstall the chart {chart['release']}"
                if not check_mode:
                    program.uninstall(chart)


def secret(name: str, namespace: str, key: str, content: bytes) -> Object:
    metadata, data = {"name": name, "namespace": namespace}, {key: base64.b64encode(content).decode()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
