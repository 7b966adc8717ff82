"""Modules, SSH between nodes, the optional tools, and what preflight and status say of MIG and patches."""

from builders import bare_host, controller, gpu_nodes, host, memory, plan
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.hardware import nvidia_smi
from plugins.module_utils.host import hosts_file, patch_state
from plugins.module_utils.records import WORKSPACE_MARK

KEYED = {"state": {"ssh_host_key": "ssh-ed25519 AAAA"}}


def login(**options):
    return host("login", 2, ["slurm_login"], gpus=0, adapters=0, **options)


def texts(files):
    return {file["path"].rpartition("modulefiles/")[2]: file["content"] for file in files if file.get("content")}


def test_a_login_node_lists_the_modules_of_nodes_outside_the_run():
    nodes = [host("gpu01", 11, stack={"cuda_toolkits": ["12.8"]}), bare_host("gpu02", 12, cuda_version="13.1")]
    first = plan([controller(), login(), *nodes])
    modules = texts(
        plan([login()], memory(first), outside=[controller(), *nodes])["cluster_plans"]["workspace"]["module_files"]
    )
    assert set(modules) == {"cuda/12.8.lua", "cuda/13.1.lua", "nccl/system.lua", "openmpi/system.lua"}
    assert 'prepend_path("PATH", "/usr/local/cuda-13.1/bin")' in modules["cuda/13.1.lua"]
    assert "cuda/13.1.lua" not in texts(first["host_plans"]["gpu01"]["workspace"]["module_files"])


def test_a_sites_own_module_command_stays():
    plans = plan([controller(), login(stack={"hooks": ["/etc/profile.d/modules.sh"]}), *gpu_nodes(1)])["host_plans"]
    assert ["lmod" in plans[name]["workspace"]["packages"] for name in ("login", "gpu01")] == [False, True]
    assert plans["ctl"]["workspace"] is None


def test_turned_off_it_leaves_no_text_and_trusts_no_host():
    off = {"workspace_enabled": False, "stack": {"hooks": [WORKSPACE_MARK]}, **KEYED}
    result = plan([controller(), *gpu_nodes(1, **off)])
    assert not any(
        file.get("content") or file.get("block") for file in result["host_plans"]["gpu01"]["workspace"]["files"]
    )
    assert hosts_file.KEY not in result["hosts_table"]


def test_only_the_hosts_where_users_work_are_trusted():
    table = plan([controller(**KEYED), login(**KEYED), host("gpu01.example.org", 11, **KEYED)])["hosts_table"]
    trusted = hosts_file.trust(table)
    assert trusted[hosts_file.KNOWN_HOSTS] == [
        "gpu01.example.org,gpu01,192.0.2.11 ssh-ed25519 AAAA",
        "login,192.0.2.2 ssh-ed25519 AAAA",
    ]
    assert "ctl" not in trusted[hosts_file.TRUSTED_HOSTS]
    assert "ssh-ed25519" not in hosts_file.merge("", table)


@given(st.lists(st.text("ab #-", min_size=1)), st.lists(st.text("xy", min_size=1)), st.lists(st.text("z", min_size=1)))
def test_other_peoples_lines_outlive_any_change_of_ours(theirs, first, second):
    text = "".join(f"{line}\n" for line in theirs)
    changed = hosts_file.with_own_lines(hosts_file.with_own_lines(text, first), second)
    assert changed == hosts_file.with_own_lines(text, second)
    assert hosts_file.with_own_lines(changed, []) == text


def test_the_options_go_where_they_are_of_use_and_only_our_own_install_is_removed():
    wanted = {"extras_gdrcopy": [{"url": "https://example.org/gdrdrv.deb"}], "extras_perf": True}
    result = plan([controller(**wanted), login(**wanted), *gpu_nodes(1, **wanted)])
    plans = {name: each["extras"] for name, each in result["host_plans"].items()}
    assert (plans["ctl"], plans["login"]["downloads"], plans["gpu01"]["kernel_modules"]) == (None, [], ["gdrdrv"])
    assert "without a checksum" in "".join(result["notices"])
    installed = {"packages": {"apptainer": "1.4"}}
    ours, theirs = (
        host("gpu01", 11, stack=installed | {"own_packages": ["apptainer"]}),
        host("gpu02", 12, stack=installed),
    )
    plans = plan([controller(), ours, theirs])["host_plans"]
    assert (plans["gpu01"]["extras"]["removal"]["node_name"], plans["gpu02"]["extras"]) == ("gpu01", None)


def test_preflight_says_that_mig_is_not_offered():
    gpu = '<gpu id="00000000:0{}:00.0"><mig_mode><current_mig>{}</current_mig></mig_mode></gpu>'
    view = nvidia_smi.parse_query(f"<nvidia_smi_log>{gpu.format(1, 'Enabled')}{gpu.format(2, 'N/A')}</nvidia_smi_log>")
    notices = plan([controller(), *gpu_nodes(1, stack={"mig_gpus": view.mig_gpus})])["notices"]
    assert "gpu01: MIG is on for 1 of its GPUs" in "".join(notices)


def test_the_newest_version_of_a_security_archive_counts():
    madison = """\
    slurmd | 24.11.5-9 | http://deb.debian.org/debian trixie-backports/main amd64 Packages
    slurmd | 24.11.5-4+deb13u2 | http://deb.debian.org/debian-security trixie-security/main amd64 Packages
    slurmd | 24.11.5-4+deb13u1 | http://deb.debian.org/debian-security trixie-security/main amd64 Packages
      munge | 0.5.16-1 | http://deb.debian.org/debian trixie/main amd64 Packages
      munge | 0.5.16-2 | http://deb.debian.org/debian-security trixie-security/main Sources
"""
    assert patch_state.security_versions(madison) == {"slurmd": "24.11.5-4+deb13u2"}


def test_a_host_that_cannot_tell_is_not_called_patched():
    fine = {"held_back": [], "waiting_kernel": None, "has_fresh_lists": True}
    assert "no held package" in patch_state.lines({"a": fine})[0]
    assert patch_state.lines({"a": fine, "b": None, "c": None, "d": fine | {"has_fresh_lists": False}}) == [
        "Patches: b, c: no answer",
        "Patches: d: cannot tell, since apt has read no security archive in 7 days",
    ]
