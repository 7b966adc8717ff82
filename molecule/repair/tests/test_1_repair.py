"""With real Slurm, real ipmitool against ipmi_sim, and sushy-tools for Redfish."""

import random
import re
import shlex
import time

from emulated_bmcs import PASSWORD
from lab_cluster import eventually, lab

NODES = ("gpu01", "gpu02", "gpu03", "gpu04")


def remedies(cluster, node):
    return cluster.root(node, "cat /opt/railyard-lab/remedies.log").split()


def events(cluster, node):
    """Those since the node's last fault."""
    history = cluster.root("ctl", f"railyard-repair history {node}").rpartition(" fault: ")[2]
    return re.findall(rf"^\S+ \S+ {node} ([\w -]+):", history, re.MULTILINE)


def reason(cluster, node):
    return cluster.root("ctl", f"sinfo -h -n {node} -o %E")


def pages(cluster):
    return cluster.root("ctl", "cat /var/tmp/pages").splitlines()


def submit(cluster, options, script="sleep 3000"):
    job = cluster.user(f"sbatch --parsable -o job-%j {options} --wrap {shlex.quote(script)}").stdout.strip()
    assert job
    return job


def field(cluster, job, name):
    return cluster.root("ctl", f"squeue -h -t all -j {job} -O {name}:")


def start(cluster, options):
    job = submit(cluster, options)
    eventually(lambda: cluster.job_state(job) == "RUNNING")
    return job


def has_moved(cluster, job):
    return field(cluster, job, "State:/,RestartCnt") == "RUNNING/1"


def test_the_password_stays_on_the_controller_and_a_second_run_changes_nothing(cluster, site):
    assert PASSWORD not in site.first.raw
    search = f"grep -rlsF {PASSWORD} /etc /run /var/lib/railyard* /var/log /usr/local || true"
    assert cluster.root("gpu02", search) == ""
    assert sorted(cluster.root("ctl", search).split()) == [
        f"/etc/railyard/repair-nodes/gpu0{n}.json" for n in (1, 2, 4)
    ]
    assert cluster.host("ctl", "researcher").run("cat /etc/railyard/repair-nodes/gpu02.json").rc != 0
    assert site().changed_tasks == []


def test_each_fault_gets_its_remedy_and_no_job_comes_before_the_test(cluster, sound):
    faults = {"gpu01": ("missing-gpu", "power-cycle"), "gpu02": ("xid79", "reboot"), "gpu03": ("xid119", "reset")}
    for node, (kind, remedy) in faults.items():
        lab("fault", node, kind, "--until", remedy)
    eventually(lambda: all(reason(cluster, node) != "none" for node in faults))
    jobs = [submit(cluster, f"-w {node} --gpus=8", "cat /var/lib/railyard-repair/order.json") for node in faults]
    eventually(lambda: all(cluster.job_state(job) == "COMPLETED" for job in jobs), 360)
    assert [remedies(cluster, node) for node in faults] == [["reboot", "power-cycle"], ["reboot"], ["reset"]]
    assert all("it passed dcgmi diag and all_reduce_perf" in cluster.user(f"cat job-{job}").stdout for job in jobs)
    assert "<serial>" in cluster.root("gpu03", "cat /var/lib/railyard-repair/evidence/*/nvidia-smi.xml")
    assert pages(cluster) == []


def test_only_the_job_on_the_lost_gpu_moves_and_no_requeue_is_respected(cluster, site, sound):
    hit, beside = start(cluster, "-x gpu0[1,2,4] --gpus=2"), start(cluster, "-w gpu03 --gpus=2")
    cluster.root("ctl", f"scontrol update JobId={hit} Comment=mine")
    cluster.root("ctl", "scontrol update NodeName=gpu02 State=DRAIN Reason=recabling")
    staying = start(cluster, "-w gpu04 --gpus=8 --no-requeue")
    try:
        lab("fault", "gpu03", "xid79", "--until", "reboot")
        lab("fault", "gpu04", "xid119", "--until", "reset")
        lab("fault", "gpu02", "ecc", "--until", "reset")
        eventually(lambda: cluster.job_state(hit) == "PENDING")
        cluster.root("ctl", f"scontrol update JobId={hit} ExcNodeList=")
        eventually(lambda: has_moved(cluster, hit))
        eventually(lambda: "node gpu03 failed" in cluster.user(f"cat job-{hit}").stdout)
        assert (field(cluster, hit, "Comment"), "Xid 79" in field(cluster, hit, "admin_comment")) == ("mine", True)
        assert "--no-requeue" in field(cluster, staying, "Comment")
        assert "--no-requeue" in cluster.user(f"cat job-{staying}").stdout
        summary = site(playbook="playbooks/status.yml").summary
        assert re.search(
            rf"gpu03: railyard repair: waiting: .*\[for \d min\] \[jobs: {beside} of researcher\]", summary
        )
        assert [field(cluster, job, "RestartCnt") for job in (beside, staying)] == ["0", "0"]
        assert [remedies(cluster, node) for node in NODES] == [[]] * 4
        assert reason(cluster, "gpu02") == "recabling"
    finally:
        lab("heal", "gpu02")
        cluster.root("ctl", f"scancel {hit} {beside} {staying}; scontrol update NodeName=gpu02 State=RESUME")


def test_after_a_power_cut_the_job_gets_the_spare_ahead_of_the_queue_and_the_node_is_switched_on(cluster, site, sound):
    site("--tags", "health", "--limit", "ctl", repair_spare_nodes=1)
    eventually(lambda: reason(cluster, "gpu04").startswith("railyard spare"))
    job = start(cluster, "-N3 --gpus-per-node=8")
    queued = [submit(cluster, "--gpus=8") for _ in range(3)]
    try:
        lab("stop", "gpu02")
        eventually(lambda: has_moved(cluster, job), 180)
        assert field(cluster, job, "NodeList") == "gpu[01,03-04]"
        eventually(lambda: reason(cluster, "gpu02").startswith("railyard spare"), 300)
        assert (remedies(cluster, "gpu02"), events(cluster, "gpu02").count("test")) == (["power-cycle"], 1)
        assert [cluster.job_state(each) for each in queued] == ["PENDING"] * 3
        assert "node gpu02 failed" in cluster.user(f"cat job-{job}").stdout
    finally:
        cluster.root("ctl", "scancel -u researcher")
        site("--tags", "health", "--limit", "ctl")


def test_a_fault_that_nothing_clears_pages_once_though_the_service_is_killed_and_slurmd_stops(cluster, sound):
    chance, job = random.Random(3), start(cluster, "-w gpu03 --gpus=8")
    cluster.root("gpu03", "systemctl stop slurmd; systemd-run --on-active=90 systemctl start slurmd")
    lab("fault", "gpu04", "ecc")

    def kill_unless_done():
        time.sleep(chance.uniform(3, 25))
        if not (is_done := reason(cluster, "gpu04").startswith("railyard repair: person")):
            cluster.host("ctl").run("systemctl kill --signal=KILL railyard-repair")
        return is_done

    eventually(kill_unless_done, 900)
    time.sleep(30)
    assert remedies(cluster, "gpu04") == ["reset", "reboot", "power-cycle"]
    (page,) = pages(cluster)
    assert re.search(r"gpu04 needs a person .* Part: GPU 0000:13:00.0, serial SIM\d+, module 1", page)
    lab("heal", "gpu04")
    eventually(lambda: reason(cluster, "gpu04") == "none", 180)
    eventually(lambda: cluster.host("gpu03").service("slurmd").is_running, 120)
    assert (cluster.job_state(job), field(cluster, job, "RestartCnt"), len(pages(cluster))) == ("RUNNING", "0", 1)
    cluster.root("ctl", f"scancel {job}")


def test_a_stopped_slurmctld_costs_no_job_and_nodes_that_fall_silent_together_are_not_touched(cluster, sound):
    job = start(cluster, "-N4 --gpus-per-node=8")
    cluster.root("ctl", "systemctl stop slurmctld")
    time.sleep(90)
    cluster.root("ctl", "systemctl start slurmctld")
    routes = [f"blackhole {cluster.address(node)}" for node in ("gpu01", "gpu02")]
    cluster.root("ctl", "; ".join(f"ip route add {route}" for route in routes))
    time.sleep(80)
    cluster.root("ctl", "; ".join(f"ip route del {route}" for route in routes))
    assert pages(cluster) == ["gpu01, gpu02 fell silent together, and none is touched. Check the network."]
    assert (cluster.job_state(job), field(cluster, job, "RestartCnt")) == ("RUNNING", "0")
    assert [remedies(cluster, node) for node in NODES] == [[]] * 4
    cluster.root("ctl", f"scancel {job}")


def test_a_dry_run_only_says_it_and_off_means_gone(cluster, site, sound):
    site("--tags", "health", "--limit", "ctl", repair_dry_run=True)
    lab("fault", "gpu01", "xid79")
    eventually(lambda: "It would try reboot, then power-cycle" in cluster.root("ctl", "railyard-repair history"))
    assert reason(cluster, "gpu01").startswith("railyard health")
    lab("heal", "gpu01")
    site("--tags", "health", "--limit", "ctl", repair_spare_nodes=1)
    eventually(lambda: "railyard spare" in cluster.root("ctl", "sinfo -h -o %E"))
    site("--tags", "health", repair_enabled=False)
    assert "railyard spare" not in cluster.root("ctl", "sinfo -h -o %E")
    for host in ("ctl", "gpu01"):
        assert (
            cluster.root(
                host, "find /etc /usr/local/sbin -name '*repair*'; grep -ls [r]ailyard-repair /proc/*/comm || true"
            )
            == ""
        )
    assert cluster.host("ctl").file("/var/lib/railyard-repair/events.jsonl").exists
