import subprocess

import pytest
from builders import controller, gpu_nodes, host, plan

from plugins.module_utils.containers import enroot_files
from plugins.module_utils.errors import Refusal

IMAGES = [{"name": "pytorch", "source": "docker://nvcr.io#nvidia/pytorch:25.10-py3"}]


def planned(cluster=None, **options):
    result = plan([controller(), host("gpu01", 11, enroot_enabled=True, **options)], **(cluster or {}))
    assert not result["problems"]
    return result["hosts"]["gpu01"]["containers"]


def test_with_no_variable_the_only_warnings_are_of_checksums_and_shared_storage():
    defaults = {"enroot_enabled": True, "storage_mounts": []}
    result = plan([controller(**defaults), *gpu_nodes(2, **defaults)])
    assert not result["problems"]
    assert {notice.split()[-1] for notice in result["notices"]} == {
        "enroot_sha256.",
        "pyxis_sha256.",
        "container_toolkit_key_sha256.",
        "storage_mounts.",
    }


def test_packages_follow_the_architecture():
    urls = [download["url"] for download in planned(machine={"architecture": "aarch64"})["downloads"]]
    assert urls[1:] == [
        f"https://github.com/NVIDIA/enroot/releases/download/v4.1.2/{name}_4.1.2-1_arm64.deb"
        for name in ("enroot", "enroot+caps")
    ]


def test_what_an_image_already_has_is_not_fetched():
    installed = {"packages": {"enroot": "3.5.0-1", "libnvidia-container-tools": "1", "nvidia-container-toolkit": "1"}}
    assert planned(stack=installed)["downloads"] == []
    assert len(planned(stack=installed, enroot_version="4.1.2")["downloads"]) == 2


def test_containers_are_given_up_only_when_nobody_asked_for_them():
    assert planned()["optional"]
    assert not planned({"enroot_images": IMAGES})["optional"]
    assert not planned(docker_enabled=True)["optional"]


def test_local_files_go_to_scratch_and_images_to_shared_storage():
    enroot = planned(scratch_devices=["/dev/disk/by-id/x"])["enroot"]
    assert (enroot["local"], enroot["image_dir"]) == ("/scratch/enroot", "/shared/containers")
    nodes = gpu_nodes(2, enroot_enabled=True, storage_mounts=[])
    assert (
        "no shared writable mount for enroot_images"
        in plan([controller(), *nodes], enroot_images=IMAGES)["problems"][0]
    )


def test_off_means_off_in_enroot_conf():
    text = enroot_files.enroot_conf(
        "/l",
        False,
        {"ENROOT_ALLOW_HTTP": 0, "ENROOT_MOUNT_HOME": True, "ENROOT_TRANSFER_TIMEOUT": 0, "ENROOT_TEMP_PATH": None},
    )
    assert text.splitlines()[4:] == ["ENROOT_ALLOW_HTTP n", "ENROOT_MOUNT_HOME y", "ENROOT_TRANSFER_TIMEOUT 0"]
    for overrides in ({"MOUNT_HOME": True}, {"ENROOT_MOUNT_HOME": "y\nENROOT_ALLOW_HTTP y"}):
        with pytest.raises(Refusal):
            enroot_files.enroot_conf("/l", False, overrides)


def test_a_users_own_credentials_outrank_the_shared_ones(tmp_path):
    def evaluated():
        return subprocess.check_output(
            ["bash", "-c", f"echo {enroot_files.OWN_OR_SHARED}"], env={"HOME": tmp_path}, text=True
        ).strip()

    assert evaluated() == "/etc/enroot/shared"
    (tmp_path / ".config/enroot").mkdir(parents=True)
    assert evaluated() == f"{tmp_path}/.config/enroot"


def test_ngc_gets_both_its_hosts():
    text = enroot_files.netrc([{"registry": "nvcr.io", "login": "$oauthtoken", "password": "key"}])
    assert [line.split()[1] for line in text.splitlines()] == ["nvcr.io", "authn.nvidia.com"]


@pytest.mark.parametrize(
    "variables",
    [
        {"enroot_credentials": [{"registry": "r", "login": "l", "password": "top secret"}]},
        {"enroot_images": [{"name": "../x", "source": "docker://ubuntu"}]},
        {"enroot_images": [{"name": "x", "source": "nvcr.io/nvidia/pytorch"}]},
        {"enroot_images": IMAGES * 2},
        {"slurm_plugstack": ["include /etc/slurm/plugstack.conf.d/*"]},
    ],
)
def test_a_malformed_value_is_named(variables):
    (problem,) = plan([controller(), *gpu_nodes(1)], **variables)["problems"]
    assert next(iter(variables)) in problem
    assert "secret" not in problem
