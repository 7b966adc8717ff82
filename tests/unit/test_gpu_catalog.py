import pytest
from builders import controller, host, plan

from plugins.module_utils.hardware import catalog


def test_renaming_a_known_gpu_keeps_what_is_known_of_it():
    entry = {"device_id": "2330", "type": "h100_sxm"}
    node = host("gpu01", 11, machine={"nvswitches": 4}, nvidia_gpu_models=[entry])
    assert plan([controller(), node])["hosts"]["gpu01"]["health"]["nvlinks"] == 18
    for device_id, known in catalog.GPU_MODELS.items():
        entry = {"device_id": device_id, "type": "renamed", "min_branch": 0, "modules": "any"}
        assert catalog.gpu_model({"device_id": device_id, "name": None}, [entry]) == known._replace(type="renamed")


@pytest.mark.parametrize(
    ("device_id", "machine", "board"),
    [
        ("2901", {}, "HGX B200"),
        ("3182", {}, "HGX B300"),
        ("2330", {"nvswitches": 3}, "HGX H100"),
        ("2901", {"virtual": True}, None),
        ("2331", {}, None),
    ],
)
def test_a_lone_board_with_seven_gpus_is_refused(device_id, machine, board):
    node = host("gpu01", 11, gpus=7, machine=machine)
    for gpu in node.machine["gpus"]:
        gpu["device_id"] = device_id
    skipped = plan([controller(), node])["skipped_hosts"].get("gpu01")
    assert skipped == (board and f"It has 7 of 8 GPUs (an {board} board has 8)")
