from __future__ import annotations

DOCUMENTATION = r"""
name: cloud_facts
short_description: Adds Railyard's groups and variables to the hosts of the stock AWS and Azure inventories
description:
  - It must be read after C(amazon.aws.aws_ec2) or C(azure.azcollection.azure_rm).
  - The tag C(railyard_role) gives the groups.
  - For AWS it needs boto3, and asks for the instance types and the instance topology.
  - The file's name ends in C(cloud_facts.yml).
author: The Railyard maintainers
extends_documentation_fragment: [constructed]
options:
  aws_profile: {description: "Without it, boto3 finds its credentials as usual.", type: str}
  aws_url: {description: EC2's address., type: str}
  ca_path: {description: "Certificates to trust, in PEM.", type: path}
"""

EXAMPLES = r"""
plugin: railyard.gpu.cloud_facts
"""

from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.providers import aws, azure
from ..module_utils.providers.hosts import SourceHost
from ..plugin_utils.inventory import Source
from ..plugin_utils.variables import plain


class InventoryModule(Source):
    NAME = "railyard.gpu.cloud_facts"

    def fetch(self, options: dict[str, Any]) -> list[SourceHost]:
        known = {name: plain(host.vars) for name, host in self.inventory.hosts.items()}
        if not (hosts := aws.describe(known, options) + azure.describe(known)):
            raise Refusal("No host from AWS or Azure has been read yet. Name this file so that it sorts after theirs.")
        return hosts
