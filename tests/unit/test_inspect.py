import io
import json
import re
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.health import kernel_log, xids
from railyard import inspection
from railyard.lab.host import nvidia_smi
from railyard.lab.host.hardware import describe_gpus
from railyard.lab.hosts import load_profile

SOUND = {"pass", "warn"}
XID = "[ 12.5] NVRM: Xid (PCI:0000:13:00): {}, pid=7, name={}, text\n"
NCCL = """\
#  Rank  0 Group  0 Pid 1 on a device  0
#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong
  1024  256  float  sum  -1  20.0  0.05  0.09  0  20.0  0.05  0.09  0
  8589934592  2147483648  float  sum  -1  31000  274.0  479.5  0  31000  275.0  481.0  0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 240.1
"""
NCCL_JSON = {
    "results": [{"size": 8, "out_of_place": {"bus_bw": 1.5, "nwrong": 0}}, {"size": 64, "out_of_place": {"bus_bw": 9}}],
    "out_of_bounds": {"count": 0},
}


def dcgm(status, **row):
    tests = [{"name": "memory", "results": [{"entity_id": 3, "status": status, **row}]}]
    return json.dumps({"DCGM Diagnostic": {"test_categories": [{"tests": tests}]}})


GOOD = {
    "nvidia-smi": nvidia_smi.as_xml(describe_gpus(load_profile(), ["0000:13:00.0", "0000:1b:00.0"])),
    "kernel-log": "[ 1.0] Linux\n" + XID.format(13, "python"),
    "dcgm-diag": dcgm("Pass"),
    "nccl-tests": NCCL,
}


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    path = tmp_path_factory.mktemp("inspect") / "file"

    def run(kind, text, encoding="utf-8", **options):
        path.write_bytes(text.encode(encoding) if isinstance(text, str) else text)
        return inspection.judge(kind, str(path), **options)

    return run


@pytest.mark.parametrize(
    ("kind", "files", "verdicts"),
    [
        ("nvidia-smi", r"nvidia-smi/qx-(a100|b200|gb200|h100)\.xml", {"pass"}),
        ("nvidia-smi", r"nvidia-smi/qx-(l40s|t4|telegraf-a10g|telegraf-tesla-t4|minor-out-of-order)\.xml", SOUND),
        ("nvidia-smi", r"nvidia-smi/qx-telegraf-a100-sxm4-v12\.xml", {"unknown"}),
        ("nvidia-smi", r"nvidia-smi/qx-mock-gb200-(ecc-injected|lost)\.xml", {"fail"}),
        ("kernel-log", r"kernel-logs/dmesg-xid.*", {"fail"}),
        ("kernel-log", r"kernel-logs/(dmesg-decode-iso-long|dmesg-nccl-segfault|kmsg-peermem)\.log", SOUND),
        ("dcgm-diag", r"dcgm/diag-legacy-.*", {"pass"}),
        ("dcgm-diag", r"dcgm/diag-v4-.*", {"warn"}),
        ("nccl-tests", r"nccl-tests/oci-fail.*", {"fail"}),
        ("nccl-tests", r"nccl-tests/(?!oci-fail).*", SOUND),
    ],
)
def test_pitfall_the_captures_get_their_verdicts_and_no_healthy_one_an_alarm(captures, kind, files, verdicts):
    paths = [path for path in captures.glob("*/*") if re.fullmatch(files, str(path.relative_to(captures)))]
    assert paths
    assert {path.name for path in paths if inspection.judge(kind, str(path))["verdict"] not in verdicts} == set()


def test_the_captures_figures(captures):
    rows = re.findall(r"^(nccl-tests/\S+)\t.*\bbusbw (\d+\.\d+)", (captures / "SOURCES.tsv").read_text(), re.M)
    assert len(rows) > 10
    assert [(name, inspection.judge("nccl-tests", str(captures / name))["busbw"]) for name, _ in rows] == [
        (name, float(figure)) for name, figure in rows
    ]
    assert inspection.judge("kernel-log", str(captures / "kernel-logs/dmesg-xid48-63-94.log"))["xids"] == [48, 63, 94]


@pytest.mark.parametrize("kind", GOOD)
def test_only_a_whole_file_of_that_kind_passes(judge, kind):
    text = GOOD[kind]
    saved = [(text, "utf-8"), (text.replace("\n", "\r\n"), "utf-8-sig"), (text, "utf-16")]
    assert [judge(kind, *each) for each in saved] == [judge(kind, text) | {"verdict": "pass"}] * 3
    others = ["", "\n", "Dear support,\n", text[: len(text) * 2 // 3], *(GOOD[name] for name in GOOD if name != kind)]
    assert {judge(kind, other)["verdict"] for other in others} == {"unknown"}


@given(st.sampled_from(sorted(GOOD)), st.integers(0, 2000), st.integers(0, 40), st.binary(max_size=8))
def test_damage_never_breaks_a_parser(judge, kind, start, length, noise):
    data = GOOD[kind].encode()
    start %= len(data)
    assert judge(kind, data[:start] + noise + data[start + length :])["verdict"] in inspection.EXIT_STATUS


@pytest.mark.parametrize(
    ("fault", "verdict"),
    [("ecc", "fail"), ("remap-failure", "fail"), ("slowdown", "fail"), ("fabric", "fail"), ("pcie-width", "warn")],
)
def test_gpu_faults(judge, monkeypatch, fault, verdict):
    monkeypatch.setattr(nvidia_smi, "FAULTS", {fault})
    result = judge("nvidia-smi", nvidia_smi.as_xml(describe_gpus(load_profile(), ["0000:13:00.0"])))
    assert (result["verdict"], result["gpus"]) == (verdict, 1)
    assert result["findings"][0].startswith("GPU 0000:13:00.0 ")


def test_xids(judge):
    assert [judge("kernel-log", XID.format(code, "a"))["verdict"] for code in (31, 63, 79, 9999)] == [
        "pass",
        "warn",
        "fail",
        "warn",
    ]
    assert judge("kernel-log", XID.format(79, "a").replace(" ", "\u00a0"))["verdict"] == "fail"
    assert judge("kernel-log", XID.format(145, "Fatal"))["verdict"] == "warn"
    event = xids.parse(XID.format(13, "a"))
    assert (xids.judge(event, drain_on=[13]).level, xids.judge(event._replace(code=79), ignore=[79]).level) == (
        "fail",
        "pass",
    )


def test_nccl_and_dcgm_figures_and_failures(judge):
    assert judge("nccl-tests", NCCL)["busbw"] == 479.5
    assert judge("nccl-tests", NCCL, min_busbw=480)["verdict"] == "fail"
    assert judge("nccl-tests", NCCL.replace("479.5  0", "479.5  3"))["verdict"] == "fail"
    assert judge("nccl-tests", json.dumps(NCCL_JSON))["busbw"] == 9
    assert judge("dcgm-diag", dcgm("Fail", warnings=[{"warning": "DBE", "error_id": 4}]))["findings"] == [
        "memory on GPU 3 failed. DBE"
    ]
    assert judge("dcgm-diag", dcgm("Fail", warnings=[{"error_id": 29}]))["verdict"] == "warn"
    assert judge("dcgm-diag", dcgm("Skip"))["verdict"] == "unknown"


@pytest.mark.parametrize("line", [b"[ 1.0] " + b"x" * 120 + b"\n", b"x" * 128], ids=["lines", "one line"])
def test_a_gigabyte_of_log_is_read_in_bounded_memory(line):
    class Log(io.RawIOBase):
        parts = iter([*[line * 2**13] * 2**10, b"\n" + XID.format(79, "a").encode()])

        def read(self, size):
            return next(self.parts, b"")

    tracemalloc.start()
    try:
        assert kernel_log.inspect(Log())["xids"] == [79]
        assert tracemalloc.get_traced_memory()[1] < 16 * 2**20
    finally:
        tracemalloc.stop()


def test_the_follower_keeps_an_xid_over_a_restart_until_the_driver_loads(tmp_path):
    def levels(*records):
        (tmp_path / "kmsg").write_text("".join(records))
        results = kernel_log.Follower(tmp_path / "kmsg", tmp_path / "state", [], []).results()
        return [result.level for result in results if result.check == "xid"]

    fatal = XID.format(79, "a").partition("] ")[2]
    assert levels(f"12,1,0,-;{fatal}") == ["pass"]
    assert levels(f"4,2,0,-;{fatal}") == levels() == ["fail", "pass"]
    assert levels(f"4,2,0,-;{fatal}", "4,3,0,-;NVRM: loading NVIDIA UNIX\n") == ["pass"]
