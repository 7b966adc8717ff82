from __future__ import annotations

DOCUMENTATION = r"""
name: cloud_facts
short_description: Railyard's groups and variables for the hosts of the stock AWS and Azure inventories
description:
  - It must be read after C(amazon.aws.aws_ec2) or C(azure.azcollection.azure_rm).
  - The tag C(railyard_role) gives the groups. On Azure, the tags C(railyard_spot) and C(railyard_placement) say what
    the stock inventory does not.
  - For AWS it needs boto3, and asks for the instance types and the instance topology.
  - The inventory file's name must end in C(cloud_facts.yml).
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [constructed]
options:
  aws_profile:
    description: The AWS profile to use. Without it, boto3 finds its credentials as usual.
    type: str
  aws_url:
    description: The address of EC2's API. By default it is each region's own.
    type: str
  ca_path:
    description: A PEM file of certificates to trust for AWS, in place of boto3's.
    type: path
"""

EXAMPLES = r"""
plugin: railyard.gpu.cloud_facts
"""

from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.providers import aws, azure
from ..module_utils.providers.hosts import Listing
from ..plugin_utils.inventory import Source
from ..plugin_utils.variables import plain


class InventoryModule(Source):
    NAME = "railyard.gpu.cloud_facts"

    def fetch(self, options: dict[str, Any]) -> Listing:
        known = {name: plain(host.vars) for name, host in self.inventory.hosts.items()}
        of_aws, of_azure = aws.describe(known, options), azure.describe(known)
        if not (of_aws.hosts or of_azure.hosts):
            raise Refusal(
                "No host from AWS or Azure has been read yet. Check that their inventory finds your machines, and that "
                "this file sorts after it or follows it on the command line."
            )
        return Listing(of_aws.hosts + of_azure.hosts, of_aws.warnings + of_azure.warnings)
