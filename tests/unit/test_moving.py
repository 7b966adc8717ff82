"""A node's move between Slurm and Kubernetes, on recorded hosts."""

from dataclasses import replace

import pytest
import recorded_run
from builders import controller, host, memory, plan
from test_kubernetes_plan import WITH_PODS, control_plane, created, joined, serving

from plugins.module_utils.records import SLURMD_DROP_IN

KEY = "ssh-ed25519 AAAA"
IN_SLURM = {"hooks": [SLURMD_DROP_IN]}


def node(groups, stack=None):
    return host("gpu02", 12, groups, state={"ssh_host_key": KEY}, **({"stack": stack} if stack else {}))


@pytest.mark.parametrize(
    ("before", "after", "stack", "trusted"),
    [
        (["gpu_nodes"], WITH_PODS, IN_SLURM, [True, False]),
        (WITH_PODS, ["gpu_nodes"], joined(), [False, True]),
        (["gpu_nodes"], ["gpu_nodes"], IN_SLURM, [True]),
    ],
    ids=["to Kubernetes", "to Slurm", "no move"],
)
def test_a_host_outside_slurm_ends_the_run_with_the_final_table(tmp_path, before, after, stack, trusted):
    others = [controller(), host("gpu01", 11)]
    stored = replace(memory(plan([*others, control_plane(), node(before)])), kubernetes=created().kubernetes)
    hosts = [*others, control_plane(stack=serving()), node(after, stack)]
    options = ("--skip-tags", "storage,users,workspace,slurm,containers,kubernetes,health,firewall,verify")
    run = recorded_run.run(tmp_path, "site.yml", hosts, *options, stored=stored, later=[node(after)])
    assert run.status == 0, run.text
    files = [file for arguments in run.of("kube") for file in arguments.get("files", [])]
    assert [KEY in file["content"] for file in files if file["path"] == "/etc/railyard/hosts"] == trusted
