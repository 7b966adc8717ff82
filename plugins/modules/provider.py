from __future__ import annotations

DOCUMENTATION = r"""
module: provider
short_description: Call the cluster module of the one provider whose variable is set
description:
  - The variables are C(provision_maas), C(provision_together), C(provision_gcp) and C(provision_tir).
  - This is an action plugin, and what it returns is that module's.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.internal]
options:
  cluster: {description: The name of the cluster., type: str, required: true}
  state: {description: Whether the cluster's hosts exist., type: str, choices: [present, absent], default: present}
  redeploy: {description: The names of MAAS machines to deploy again., type: list, elements: str, default: []}
  delete_volumes:
    description: With O(state=absent), also delete the volumes that Railyard made, and their data.
    type: bool
    default: false
  delete_reservations:
    description: With O(state=absent), also delete the reservations that Railyard made.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Get the hosts
  railyard.gpu.provider: {cluster: training}
"""

RETURN = r"""
changes:
  description: One line for each change. The provider's module describes the other results.
  returned: when the provider's module ran
  type: list
  elements: str
  sample: ["gpu01: deploy"]
"""
