"""The rules for jobs that a new cluster gets by default, and an older or adopted one only when its operator asks."""

from __future__ import annotations

from ...module_utils.slurm import private_tmp, syntax
from . import displaced_keys
from .inputs import Inputs


def refuses_impossible_jobs(inputs: Inputs) -> bool:
    wish = inputs.settings["slurm_refuse_impossible_jobs"]
    return _has_new_defaults(inputs) if wish is None else bool(wish)


def private_tmp_directory(inputs: Inputs) -> str | None:
    """None where jobs share the node's /tmp, or the operator has chosen a plugin and so brings its file too."""
    conf, wish = inputs.settings["slurm_conf"], inputs.settings["slurm_private_tmp"]
    if syntax.mentions(conf, private_tmp.KEY) or syntax.mentions(conf, "NamespaceType"):
        return None
    # The plugin needs that flag. Where the operator asks for both, Slurm refuses the configuration.
    can_contain = not syntax.mentions(conf, "PrologFlags") or "contain" in displaced_keys.words(conf, "PrologFlags")
    is_wanted = _has_new_defaults(inputs) and can_contain if wish is None else wish
    return str(inputs.settings["slurm_private_tmp_dir"]) if is_wanted else None


def _has_new_defaults(inputs: Inputs) -> bool:
    cluster = inputs.stored.cluster if inputs.stored else None
    return cluster.get("defaults", 1) >= 2 if cluster else "adopt" not in inputs.roles
