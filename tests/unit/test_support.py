"""The evidence for a vendor."""

import io
import subprocess
import tarfile

import pytest
from test_recording import GPUS, XID_LINE, smi

from plugins.module_utils.errors import Refusal
from plugins.module_utils.explain import dossier, node_files, support, watch
from plugins.module_utils.explain.redaction import redact
from plugins.module_utils.hardware import identity


def collected(time, *serials, history=(), log=""):
    xml = smi(*((bus_id, serial, 0) for bus_id, serial in zip(GPUS, serials, strict=True)))
    entries = [{"format": 1, "time": at, "event": "drain", "faults": [], "reason": text} for at, text in history]
    lines = dossier.fault_lines(log)
    return dossier.Dossier(
        time=time, identity=identity.parse("", xml), findings=[], history=entries, log_lines=lines, nvidia_smi=xml
    )


def test_the_controllers_copy_outlives_a_lost_gpu_a_redeploy_and_a_swap(tmp_path):
    log = "\n".join([XID_LINE.format(79), *[XID_LINE.format(13)] * 500, "eth0: link up"])
    node_files.store("gpu01", collected(1, "A", "B"), tmp_path)
    node_files.store("gpu01", collected(2, "GPU is lost", "B", history=[(2, "Xid 79")], log=log), tmp_path)
    assert node_files.read("gpu01", tmp_path)["identity"]["gpus"]["0000:1a:00.0"] == {
        "serial": "A",
        "state": "not answering",
    }
    node_files.store("gpu01", collected(3, "C", "B"), tmp_path)
    known = {"node": "gpu01", "state": "DOWN", "repairs": [], "tests": [], "files": {}, "gaps": []}
    files = support.contents("gpu01", None, known | {"copy": node_files.read("gpu01", tmp_path)}, 9)
    assert all(
        text in files["summary.txt"] for text in ("drain: Xid 79", "in place of A", "): 79,", "controller's copy")
    )
    with tarfile.open(fileobj=io.BytesIO(support.archive("s", files, 9))) as tar:
        assert tar.getnames() == ["s/summary.txt", "s/facts.json", "s/nvidia-smi.xml"]
    assert node_files.known_faults(tmp_path, tmp_path / "none") == {"gpu01": [(2, "Xid 79")]}
    with pytest.raises(Refusal, match="no copy"):
        support.contents("gpu01", None, known | {"copy": None}, 9)


def test_evidence_comes_without_the_controller_and_without_secrets_in_its_history():
    own = {"dossier": collected(1, "A", "B", history=[(1, "mount failed: password=hunter2")]), "files": {}, "gaps": []}
    files = support.contents("gpu01", own, None, 9)
    assert "controller could not be asked" in files["summary.txt"]
    assert "hunter2" not in "".join(files.values())


@pytest.mark.parametrize(
    "line",
    [
        *("BMC_PASSWORD=hunter2", '"api_key": "a hunter2"', "--auth-token hunter2", "https://me:hunter2@host/"),
        *("Authorization: Basic hunter2", "ipmitool -U root -P hunter2", "-----BEGIN RSA PRIVATE KEY-----\nhunter2"),
    ],
)
def test_a_secret_is_taken_out_and_a_faults_line_stays(line):
    cleaned = redact(f"{XID_LINE}\n{line}")
    assert "hunter2" not in cleaned
    assert cleaned.startswith(f"{XID_LINE}\n")


def test_the_script_finds_serials_slots_and_firmware(tmp_path):
    files = {"class/dmi/id/product_serial": "S 1 ", "bus/pci/slots/21/address": "0000:1a:00"}
    for name, text in (files | {"class/infiniband/mlx5_0/fw_ver": "28.39.1002"}).items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(f"{text}\n")
    said = subprocess.run(["sh", "-c", identity.SCRIPT, "sh", tmp_path], capture_output=True, text=True, check=True)
    found = identity.parse(said.stdout, smi(("00000000:1A:00.0", "A", 0)))
    assert (found["server"]["serial"], found["adapters"]["mlx5_0"]["firmware"]) == ("S 1", "28.39.1002")
    assert found["gpus"] == {"0000:1a:00.0": {"serial": "A", "slot": "21"}}


def test_real_servers_give_their_gpus_use_and_firmware(captures):
    texts = [path.read_text(errors="replace") for path in captures.glob("nvidia-smi/*.xml")]
    samples = [sample for text in texts for sample in watch.samples_in(text).values()]
    assert any(each.busy_percent for each in samples)
    assert all(each.busy_percent <= 100 and each.memory_mib <= each.total_mib for each in samples)
    assert any(
        {"vbios", "inforom", "part_number"} <= gpu.keys() for text in texts for gpu in identity.gpus_in(text).values()
    )
