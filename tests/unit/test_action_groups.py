"""A play gives a provider's credentials once, through module_defaults."""

import importlib

import yaml
from driving import ansible
from gcp_stand_in import Google
from loopback import serving
from maas_stand_in import Maas
from test_tir import Tir
from together_stand_in import Together

from tools.collection import ROOT

GROUPS = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]


def test_each_module_that_takes_a_providers_credentials_is_in_that_providers_group():
    members = {}
    for path in sorted(ROOT.glob("plugins/modules/*.py")):
        documentation = yaml.safe_load(importlib.import_module(f"plugins.modules.{path.stem}").DOCUMENTATION)
        for fragment in documentation["extends_documentation_fragment"]:
            if fragment.startswith("railyard.gpu.api."):
                members.setdefault(fragment.rpartition(".")[2], set()).add(path.stem)
    assert {group: set(modules) for group, modules in GROUPS.items()} == members


def test_one_play_reaches_every_provider_with_credentials_from_module_defaults(tmp_path):
    tasks = {
        # This one has an action plugin, which must hand the defaults on.
        "maas_machines": {"cluster": "a", "state": "released"},
        "maas_tag": {"name": "spare", "machines": ["gpu01"]},
        "together_info": {},
        "gcp_cluster": {"cluster": "a", "zone": "us-east4-b", "state": "absent"},
        "tir_cluster": {"cluster": "a", "state": "absent"},
    }
    with serving(Maas()) as maas, serving(Together()) as together, serving(Google()) as gcp, serving(Tir()) as tir:
        maas.add("gpu01")
        services = {"maas": maas, "together": together, "gcp": gcp, "tir": tir}
        play = {
            "hosts": "localhost",
            "gather_facts": False,
            "module_defaults": {f"group/railyard.gpu.{name}": service.options for name, service in services.items()},
            # Each task has its own address, so that a broken group could not send it to the real provider.
            "tasks": [
                {f"railyard.gpu.{module}": options | {"url": services[module.partition("_")[0]].options["url"]}}
                for module, options in tasks.items()
            ],
        }
        (tmp_path / "play.yml").write_text(yaml.safe_dump([play]))
        ansible("ansible-playbook", tmp_path / "play.yml", "--check", CLOUDSDK_AUTH_ACCESS_TOKEN="keeps-gcloud-out")
        assert [name for name, service in services.items() if service.requests] == list(services)
