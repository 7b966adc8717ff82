"""The evidence for a vendor, from a node that answers and from a dead one."""

import json
import re
import tarfile

from lab_cluster import eventually, lab

SECRET = "s3cr3t-of-the-lab"


def gathered(site, node):
    run = site("--limit", node, playbook="playbooks/support.yml")
    with tarfile.open(re.search(r"Saved: ?(\S+\.tar\.gz)", run.text)[1]) as tar:
        return {member.name.partition("/")[2]: tar.extractfile(member).read().decode() for member in tar}


def serials(cluster, node):
    return re.findall(r"<serial>(\w+)", cluster.root(node, "nvidia-smi -q -x"))


def test_the_acceptance_report_names_the_parts(cluster, site, jobs):
    site(playbook="playbooks/accept.yml")
    report = json.loads(next((cluster.scratch / "reports").glob("accept-*.json")).read_text())
    known = report["identities"]["gpu04"]
    assert [gpu["serial"] for gpu in known["gpus"].values()] == serials(cluster, "gpu04")
    assert known["server"]["kernel"] == cluster.root("gpu04", "uname -r")
    assert len(known["adapters"]) >= 8
    assert serials(cluster, "gpu04")[0] in next((cluster.scratch / "reports").glob("accept-*.html")).read_text()


def test_a_node_gives_its_evidence_and_the_controller_its_copy_when_the_node_is_dead(cluster, site, jobs):
    assert "Add --limit NODE" in site(playbook="playbooks/support.yml", ok=False).text
    broken = serials(cluster, "gpu04")[0]
    survivor = jobs.start("-w gpu03,gpu04 -N2 --no-requeue")
    cluster.write("gpu04", "/var/lib/railyard-repair/evidence/1/kernel.log", f"token={SECRET} x\n")
    lab("fault", "gpu04", "xid79")
    eventually(lambda: "Xid 79" in cluster.node("gpu04"))

    files = gathered(site, "gpu04")
    print(files["summary.txt"])
    named = files["summary.txt"].partition("Parts that")[2].partition("\n\n")[0]
    assert re.findall(r"serial (\w+)", named) == [broken]
    assert all(text in files["summary.txt"] for text in ("NVRM: Xid", "drain: ", "gpus: pass", "can disturb jobs"))
    assert broken in files["nvidia-smi.xml"]
    assert files["before-repair/1/kernel.log"] == "token=[removed] x\n"
    key = cluster.root("gpu04", "base64 -w0 /etc/munge/munge.key")
    assert not any(secret in text for secret in (SECRET, key[:20]) for text in files.values())

    lab("stop", "gpu04")
    try:
        cluster.root("ctl", "scontrol update NodeName=gpu04 State=DOWN Reason='<b>no power</b> {{ 1 + 1 }}'")
        told = jobs.settled(survivor, "node-failure")
        assert (told["node"], told["blame"]) == ("gpu04", "cluster")
        summary = gathered(site, "gpu04")["summary.txt"]
        assert all(text in summary for text in ("the controller's copy", broken, "NVRM: Xid", "drain: ", "{{ 1 + 1 }}"))
    finally:
        lab("start", "gpu04")
        lab("heal", "gpu04")
        cluster.host("ctl").run("scontrol update NodeName=gpu04 State=RESUME")
