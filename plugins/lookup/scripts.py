from __future__ import annotations

DOCUMENTATION = r"""
name: scripts
short_description: The operator's scripts as arguments for railyard.gpu.ensure
description:
  - Reads the C(scripts_*) variables of the current host, and the files that they name. A file is never templated.
author: The Railyard maintainers (!UNKNOWN)
options:
  _terms: {description: "The kinds of script, such as V(prolog).", required: true}
  slurm_gid: {description: The group that may run the controller's scripts., type: int, required: true}
"""

RETURN = r"""
_raw: {description: One mapping with C(files) and C(commands) and C(digests)., type: list, elements: dict}
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils.errors import describe
from ..plugin_utils.planning.scripts import deployment
from ..plugin_utils.variables import Reader


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **options: Any) -> list[Any]:
        self.set_options(direct=options)
        reader = Reader(self._templar, variables or {})
        loaded = {kind: reader.scripts(kind) for kind in terms}
        if reader.problems:
            raise AnsibleError("\n".join(describe(reader.problems)))
        return [deployment(loaded, self.get_option("slurm_gid"))]
