from __future__ import annotations

DOCUMENTATION = r"""
module: provider
short_description: Call the cluster module of the one provider whose variable is set
description:
  - The variables are C(provision_maas), C(provision_together), C(provision_gcp) and C(provision_tir).
  - This is an action plugin, and what it returns is that module's.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  cluster: {description: The cluster's name., type: str, required: true}
  state: {description: Whether it exists., type: str, choices: [present, absent], default: present}
  redeploy: {description: MAAS machines to deploy again., type: list, elements: str, default: []}
  delete_volumes: {description: With O(state=absent)., type: bool, default: false}
  delete_reservations: {description: With O(state=absent)., type: bool, default: false}
"""

EXAMPLES = r"""
- name: Get the hosts
  railyard.gpu.provider: {cluster: training}
"""
