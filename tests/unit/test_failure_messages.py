"""Failure messages in the tools' own words, with made-up values. The verdicts are model-labelled."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.hardware.nvidia_smi import parse_query
from plugins.module_utils.health import gpus, kernel_log
from plugins.module_utils.programs import Outcome
from plugins.module_utils.verdicts import worst
from railyard import inspection


def case(name):
    return (Path(__file__).parent / "cases" / name).read_text("latin-1")


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    path = tmp_path_factory.mktemp("inspect") / "file"

    def run(kind, text, **options):
        path.write_text(text, "latin-1")
        return inspection.judge(kind, str(path), **options)

    return run


def message(name):
    return case(name).splitlines()[0].partition("] ")[2]


XID = "NVRM: Xid (PCI:0000:01:00): {}, pid=100, name=train, {}"
KERNEL_MESSAGES = {
    message("init-failed-a.log"): "fail",
    "NVRM: GPU 0000:01:00.0: rm_init_adapter failed, device minor number 0": "fail",
    message("reset-required-a.log"): "fail",
    "NVRM: GPU3 nvCheckOkFailedNoLog: Check failed: Reset required [NV_ERR_RESET_REQUIRED] (0x00000062)": "fail",
    "NVRM: nvAssertFailedNoLog: Assertion failed: Back to back GSP RPC timeout detected! GPU marked for reset": "fail",
    message("nvlink-rx-detect-a.log"): "fail",
    "NVRM: knvlinkUpdatePostRxDetectLinkMask_IMPL: Failed to update Rx Detect Link mask!": "fail",
    message("host-memory-a.log"): "fail",
    "mce: Uncorrected hardware memory error in user-access at 1000": "fail",
    "EDAC MC1: 412 CE memory read error on CPU_SrcID#0_MC#1_Chan#0_DIMM#0 (channel:0 slot:0)": "warn",
    "EDAC MC1: 1 CE memory read error on DIMM_A1 (channel:0 slot:0)": "pass",
    "EDAC MC0: Giving out device to module skx_edac controller Skylake Socket#0 IMC#0": "pass",
    message("host-device-a.log"): "warn",
    "critical medium error, dev nvme3n1, sector 8 op 0x0:(READ)": "warn",
    "nvme nvme0: Disabling device after reset failure: -19": "fail",
    "nvme nvme0: 64/0/0 default/read/poll queues": "pass",
    "mlx5_port_module_event:1131:(pid 0): Port module event[error]: module 0, Cable error, High Temperature": "warn",
    "mlx5_core 0000:5c:00.0: mlx5_pcie_event:299:(pid 2): Detected insufficient power on the PCIe slot (27W).": "warn",
    "mlx5_core 0000:5c:00.0: Port module event: module 0, Cable plugged": "pass",
    message("xid45-caused-by-a.log"): "warn",
    XID.format(45, "channel 0x00000002 caused by previous Xid 79"): "fail",
    XID.format(45, "Ch 00000001 caused by previous Xid 31"): "pass",
    XID.format(45, "Ch 00000001"): "pass",
    message("imex-domain-a.log"): "warn",
    **{XID.format(code, "text"): "pass" for code in (37, 44, 66, 72, 86, 94, 96, 107, 126, 135, 141)},
}


@pytest.mark.parametrize(("line", "verdict"), KERNEL_MESSAGES.items())
def test_a_kernel_message_has_one_verdict_in_every_form_and_in_the_agent(judge, tmp_path, line, verdict):
    starts = ("[1.000000] ", "Mar 03 10:00:00 node01 kernel: ", "3,7,1000,-;", "\0" * 5000 + "[1.0] ")
    assert {judge("kernel-log", f"{start}{line}\n")["verdict"] for start in starts} == {verdict}
    (tmp_path / "kmsg").write_text(f"3,7,1000,-;{line}\n")
    assert worst(kernel_log.Follower(tmp_path / "kmsg", tmp_path / "state", [], []).results()) == verdict


def test_single_corrected_errors_add_up_to_a_storm(judge):
    assert judge("kernel-log", "[1.0] EDAC MC0: 1 CE memory read error on DIMM_A1\n" * 200)["verdict"] == "warn"


FABRIC, DEAD, ODD_NAME = case("fabric-unhealthy-a.xml"), case("gpu-errors-a.xml"), case("process-name-a.xml")
HEALTHY = re.sub("<process_name>.*</process_name>", "", ODD_NAME)
REMAP_FAILED = "<remapped_row_failure>Yes<".join(ODD_NAME.rsplit("<remapped_row_failure>No<", 1))
GPU_REPORTS = {
    "dead": (DEAD, "fail"),
    "requires a reset": (DEAD.replace("Unknown Error", "GPU requires reset"), "fail"),
    "one field requires a reset": (HEALTHY.replace("34 C", "GPU requires reset", 1), "fail"),
    "no temperature": (HEALTHY.replace("34 C", "Unknown Error", 1), "unknown"),
    "no addressing mode": (HEALTHY.replace("<pci>", "<addressing_mode>Unknown Error</addressing_mode><pci>"), "pass"),
    "unhealthy fabric": (FABRIC, "fail"),
    "unhealthy route": (re.sub("<summary>.*?</summary>", "", FABRIC), "fail"),
    "odd process name": (ODD_NAME, "pass"),
    "odd process name and a fault": (REMAP_FAILED, "fail"),
    "IMEX": (HEALTHY.replace("<pci>", "<gpu_recovery_action>Recover IMEX Domain</gpu_recovery_action><pci>"), "warn"),
}


@pytest.mark.parametrize("name", GPU_REPORTS)
def test_a_gpu_report_has_one_verdict_in_inspect_and_in_the_agent(judge, name):
    xml, verdict = GPU_REPORTS[name]
    assert judge("nvidia-smi", xml)["verdict"] == worst(gpus.judge_run(Outcome(0, xml, ""), True)[0]) == verdict


@given(st.one_of(st.text(max_size=30), st.sampled_from(["GPU is lost", "a<b&c", "</gpu>", "\x01\x10"])))
def test_no_process_name_changes_what_the_agent_or_the_planner_sees(name):
    xml = HEALTHY.replace("<type>C</type>", f"<process_name>{name}</process_name>")
    assert (gpus.judge_xml(xml), parse_query(xml)) == (gpus.judge_xml(HEALTHY), parse_query(HEALTHY))


def test_the_planner_does_not_count_a_dead_gpu():
    assert list(parse_query(DEAD).gpus) == ["0000:3b:00.0"]


def test_a_gpu_outside_the_fabric_is_rebooted_rather_than_fabric_manager_restarted(judge):
    assert judge("nvidia-smi", HEALTHY.replace("Completed", "In Progress"))["findings"][0].endswith("reboot when idle")


SLOW = case("nccl-own-mark-a.log").replace(" FAILED", "")
FAST = SLOW.replace("3.10", "190.00")


def nccl_json(busbw=190, okay="unchecked", in_place_wrong=0):
    halves = {"out_of_place": {"bus_bw": busbw, "nwrong": 0}, "in_place": {"bus_bw": busbw, "nwrong": in_place_wrong}}
    bounds = {"out_of_bounds": {"count": 0, "okay": "true"}, "average_bus_bandwidth": {"okay": okay}}
    return json.dumps({"version": 1, "results": [{"size": 2**30, **halves}], **bounds})


def test_nccl_tests_own_mark_and_wrong_values(judge):
    failed = [case("nccl-own-mark-a.log"), nccl_json(okay="false"), nccl_json(okay=False), nccl_json(in_place_wrong=2)]
    assert [judge("nccl-tests", text)["verdict"] for text in failed] == ["fail"] * 4
    assert [judge("nccl-tests", text)["verdict"] for text in (SLOW, nccl_json(okay="true"))] == ["pass"] * 2


def test_hosts_that_ran_alone_have_not_measured_the_fabric(judge):
    assert judge("nccl-tests", case("nccl-no-mpi-a.log"))["verdict"] == "unknown"
    one_host = FAST.replace("node02", "node01")
    in_turn = one_host + one_host.replace("node01", "node02")
    together = "".join(line + line.replace("node01", "node02") for line in one_host.splitlines(keepends=True))
    verdicts = [judge("nccl-tests", text, min_busbw=40)["verdict"] for text in (one_host, in_turn, together)]
    assert verdicts == ["pass", "warn", "unknown"]


ROUNDS = json.loads(case("dcgm-iterations-a.json"))
DCGM_PASSED, DCGM_FAILED = (json.dumps(each, indent=1) + "\n" for each in ROUNDS["iterations"])


def test_dcgm_rounds_and_errors_beside_a_pass(judge):
    passed, with_error = ROUNDS["iterations"][0], json.loads(case("dcgm-pass-with-error-a.json"))
    assert judge("dcgm-diag", json.dumps(with_error))["verdict"] == "warn"
    del with_error["DCGM Diagnostic"]["test_categories"][1]["tests"][0]["results"][1]["warnings"]
    documents = [
        (with_error, "warn"),
        (ROUNDS, "fail"),
        ({"Overall Result": "Pass", "iterations": [passed, passed]}, "pass"),
        ({"Overall Result": "Fail", "iterations": [passed, passed]}, "fail"),
        ({"Overall Result": "Fail", "iterations": [passed, None]}, "unknown"),
        ({"Overall Result": "Pass", "iterations": []}, "unknown"),
    ]
    assert [judge("dcgm-diag", json.dumps(each))["verdict"] for each, _ in documents] == [v for _, v in documents]


NARROW = case("ib-slow-link-a.txt")
EVEN = NARROW.replace("1xNDR", "4xNDR")


def test_a_link_that_is_narrower_or_slower_than_its_peers_is_named(judge):
    assert judge("ibnetdiscover", EVEN)["verdict"] == "pass"
    for rate in ("1xNDR", "4xSDR"):
        assert judge("ibnetdiscover", NARROW.replace("1xNDR", rate))["findings"] == [
            f"port 4 of leaf1, to node04 mlx5_0, runs at {rate}, and its peers at 4xNDR"
        ]


# A passing run, a bad one, and the bad one's verdict.
RUNS = [
    ("nvidia-smi", HEALTHY, REMAP_FAILED, "fail"),
    ("nvidia-smi", HEALTHY, "Unable to determine the device handle for GPU0000:19:00.0: Unknown Error\n", "fail"),
    ("nvidia-smi", HEALTHY, "No devices were found\n", "unknown"),
    ("nvidia-smi", HEALTHY, HEALTHY[:900] + "\n", "unknown"),
    ("nvidia-smi", HEALTHY, HEALTHY[900:], "unknown"),
    ("dcgm-diag", DCGM_PASSED, DCGM_FAILED, "fail"),
    ("dcgm-diag", DCGM_PASSED, "\0".join(DCGM_FAILED), "fail"),
    ("dcgm-diag", DCGM_PASSED, DCGM_FAILED[:300] + "\n", "unknown"),
    ("dcgm-diag", DCGM_PASSED, DCGM_FAILED[300:], "unknown"),
    ("dcgm-diag", DCGM_PASSED, "Error: unable to establish a connection to the specified host: localhost\n", "unknown"),
    ("nccl-tests", FAST, SLOW, "fail"),
    ("nccl-tests", FAST, nccl_json(busbw=3) + "\n", "fail"),
    ("nccl-tests", nccl_json(), nccl_json(okay="false"), "fail"),
    ("nccl-tests", nccl_json(), nccl_json()[:60] + "\n", "unknown"),
    ("nccl-tests", FAST, FAST.partition("# Out of")[0], "unknown"),
    ("nccl-tests", FAST, FAST.partition("#  Rank")[0], "unknown"),
    ("nccl-tests", FAST, FAST[FAST.index("   536870912") :], "unknown"),
    ("nccl-tests", FAST, "srun: error: node02: task 1: Exited with exit code 127\n", "unknown"),
    ("ibnetdiscover", EVEN, NARROW, "warn"),
    ("ibnetdiscover", EVEN, EVEN.partition("caguid=0xb030")[0], "unknown"),
    ("ibnetdiscover", EVEN, "ibwarn: [7] mad_rpc: _do_madrpc failed; dport (DR path slid 0; dlid 0; 0,1,9)\n", "warn"),
]


@pytest.mark.parametrize(("kind", "good", "bad", "verdict"), RUNS, ids=range(len(RUNS)))
def test_a_bad_run_is_found_wherever_it_stands_among_good_ones(judge, kind, good, bad, verdict):
    orders = [(good, bad), (bad, good), (good, bad, good)]
    assert [judge(kind, "".join(parts), min_busbw=100)["verdict"] for parts in orders] == [verdict] * 3


@pytest.mark.parametrize(("kind", "good"), dict.fromkeys(run[:2] for run in RUNS), ids=lambda text: text[:12])
def test_good_runs_pass_with_prompts_and_host_names_between_them(judge, kind, good):
    text = f"$ for n in node0{{1..2}}; do check $n; done 2>errors.log\n== node01\n{good}\n== node02\n{good}\n$ exit\n"
    assert judge(kind, text, min_busbw=100) == judge(kind, good) | {"verdict": "pass"}
