"""Enroot and Pyxis, with images from a real registry."""

import json
import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from lab_cluster import Cluster, eventually

from railyard.lab.stand_ins import mirror
from railyard.lab.stand_ins.apt import Package

PASSWORD = secrets.token_hex(12)
IMAGE = "--container-image=/home/containers/tiny.sqsh"
PLUGIN = "/usr/lib/x86_64-linux-gnu/slurm/spank_pyxis.so"
REGISTRY = """version: 0.1
storage: {filesystem: {rootdirectory: /var/lib/docker-registry}}
http: {addr: "%s:5000"}
auth: {htpasswd: {realm: lab, path: /etc/docker/registry/users}}
"""


@pytest.fixture(scope="module")
def images(cluster, site):
    """Gives the variables that import a tag as tiny.sqsh."""
    address = cluster.address("ctl")
    cluster.install("ctl", "docker-registry busybox-static python3-bcrypt")
    cluster.write("ctl", "/etc/docker/registry/config.yml", REGISTRY % address)
    hashed = f"import bcrypt; print('puller:' + bcrypt.hashpw(b'{PASSWORD}', bcrypt.gensalt(4)).decode())"
    cluster.root("ctl", f'python3 -c "{hashed}" > /etc/docker/registry/users; systemctl restart docker-registry')
    cluster.write("ctl", "/srv/registry.py", Path(__file__).with_name("registry.py").read_text())
    for tag in ("one", "two"):
        push = f"python3 /srv/registry.py http://{address}:5000 puller:{PASSWORD} {tag}"
        eventually(lambda push=push: cluster.host("ctl").run(push).rc == 0, 20)

    def variables(tag, password=PASSWORD, **credential):
        return {
            "enroot_images": [{"name": "tiny", "source": f"docker://{address}:5000#tiny:{tag}", "allow_http": True}],
            "enroot_credentials": [
                {"registry": f"{address}:5000", "login": "puller", "password": password, **credential}
            ],
        }

    return variables


@pytest.fixture
def with_stand_ins(real_packages):
    if real_packages:
        pytest.skip("this test builds or replaces the stand-ins")


def test_pyxis_is_built_once_for_each_system(cluster, site, with_stand_ins):
    assert "Test job: passed" in site.first.summary
    assert [cluster.host(host).exists("gcc") for host in ("login", "gpu01", "gpu02", "gpu03")].count(True) == 2
    assert len(cluster.root("ctl", "ls /var/lib/railyard/builds").split()) == 2
    assert "[stand-in for pyxis]" in cluster.user("srun --help").stdout


def test_an_image_is_imported_once_and_an_ordinary_user_runs_it(cluster, site, images):
    assert "401" in site("--tags", "containers", ok=False, **images("one", "wrong")).text
    assert cluster.root("login", "ls /home/containers") == ""
    assert PASSWORD not in site("--tags", "containers", "-vvv", "--diff", **images("one")).raw
    assert site(**images("one")).changed_tasks == []
    ran = cluster.user(f"srun -N3 {IMAGE} sh -c 'cat /etc/image /etc/nccl.conf'")
    assert (ran.stdout.count("one#"), ran.stdout.count("NCCL_IB_HCA==mlx5_0:1")) == (3, 3), ran.stderr


def test_pitfall_nccls_topology_file_reaches_containers(cluster, site):
    site("--tags", "gpu", "--limit", "gpu01", nccl_topology="always")
    script = ". /etc/nccl.conf; cat $NCCL_TOPO_FILE"
    assert cluster.user(f"srun -w gpu01 {IMAGE} sh -c '{script}'").stdout.startswith('<system version="1">')


def test_the_hooks_run(cluster, site, with_stand_ins):
    assert {"STAND_IN_PMI_HOOK=on", "STAND_IN_PYTORCH_HOOK=on"} <= set(cluster.user(f"srun {IMAGE} env").stdout.split())


def test_interrupted_and_concurrent_imports(cluster, site, images, tmp_path):
    cluster.root("ctl", "systemctl kill --signal=STOP docker-registry")
    with ThreadPoolExecutor() as pool:
        interrupted = pool.submit(site, "--tags", "containers", "--limit", "login", ok=False, **images("two"))
        eventually(lambda: cluster.host("login").run("ls -d /home/containers/.tiny+*").rc == 0)
        cluster.host("login").run("kill -9 $(grep -lE 'python3|enroot' /proc/[0-9]*/comm | cut -d/ -f3)")
        interrupted.result()
        assert cluster.user(f"srun {IMAGE} cat /etc/image").stdout == "one"
        variables = images("two", for_users=True)
        runs = []
        for node in ("gpu01", "gpu02"):
            (tmp_path / node).mkdir()
            runs.append(
                pool.submit(Cluster(tmp_path / node).site, "--tags", "containers", "--limit", node, "-v", **variables)
            )
        for node in ("gpu01", "gpu02"):
            eventually(lambda node=node: cluster.host(node).run("ls -l /proc/[0-9]*/fd | grep -q tiny.lock").rc == 0)
        cluster.root("ctl", "systemctl kill --signal=CONT docker-registry")
        assert sum(run.result().text.count("- import docker://") for run in runs) == 1
    assert cluster.root("login", "ls -A /home/containers").split() == [".tiny.lock", ".tiny.source", "tiny.sqsh"]
    assert cluster.user(f"srun {IMAGE} cat /etc/image").stdout == "two"
    pull = f"ENROOT_ALLOW_HTTP=y srun -w gpu01 enroot import -o own.sqsh {variables['enroot_images'][0]['source']}"
    assert cluster.user(pull).rc == 0


def test_a_jobs_end_removes_its_containers_and_no_others(cluster, site):
    def containers():
        return {name.partition(".")[0] for name in cluster.root("gpu01", "ls /var/lib/enroot/data/user-20000").split()}

    options, script = "-w gpu01 --gpus=1", f"srun {IMAGE} sleep 3000"
    with cluster.running_job(options, script) as survivor:
        with cluster.running_job(options, script) as ended:
            eventually(lambda: containers() == {f"pyxis_{survivor}", f"pyxis_{ended}"})
        assert containers() == {f"pyxis_{survivor}"}


def test_pitfall_on_ubuntu_user_namespaces_are_allowed_for_enroot_alone(cluster, site):
    cluster.root("gpu03", "cd /tmp; apt-get download -qq apparmor; dpkg-deb -x apparmor_*.deb apparmor")
    cluster.root("gpu03", "apt-get install -yqq libapparmor1")
    parse = "/tmp/apparmor/usr/sbin/apparmor_parser --skip-kernel-load --skip-cache --base /tmp/apparmor/etc/apparmor.d"
    assert cluster.root("gpu03", f"{parse} --names /etc/apparmor.d/enroot") == "enroot"
    cluster.root("gpu03", f"{parse} /etc/apparmor.d/enroot")
    assert "/usr/bin/enroot-nsenter " in cluster.root("gpu03", "cat /etc/apparmor.d/enroot")
    assert cluster.host("gpu03").run("grep -r userns /etc/sysctl.d").rc != 0


def test_pitfall_a_stray_file_or_a_host_without_the_plugin_breaks_no_job(cluster, site):
    for host in ("ctl", "login", "gpu01"):
        cluster.write(host, "/etc/slurm/plugstack.conf.d/stray.conf", "required /no/such/plugin.so\n")
    cluster.root(
        "gpu02", "rm /etc/railyard/plugstack-pyxis.conf; rm -rf /usr/local/lib/railyard; systemctl restart slurmd"
    )
    ran = cluster.user("srun -N3 true")
    assert (ran.rc, ran.stderr) == (0, "")
    assert not any("Compile" in task for task in site("--tags", "containers", "--limit", "gpu02").changed_tasks)
    assert cluster.user(f"srun -w gpu02 {IMAGE} true").rc == 0


def test_pitfall_packages_from_files_and_a_pyxis_for_another_slurm(cluster, site, tmp_path, with_stand_ins):
    builder = next(host for host in ("login", "gpu01", "gpu02") if cluster.host(host).exists("gcc"))
    cluster.upload(builder, mirror.SOURCES / "pyxis", "/srv/pyxis")

    def package(version, code):
        cluster.root(builder, f"cd /srv/pyxis; (cat stand_in.c; echo '{code}') > x.c; cc -shared -fPIC -o x.so x.c")
        plugin = subprocess.check_output(["railyard", "lab", "ssh", builder, "--", "cat /srv/pyxis/x.so"])
        if version == "1":
            current = (24 << 16 | 11 << 8 | 5).to_bytes(4, "little")
            assert plugin.count(current) == 1
            plugin = plugin.replace(current, (23 << 16 | 11 << 8).to_bytes(4, "little"))
        deb = Package("nvslurm-plugin-pyxis", version, "enroot", {PLUGIN: plugin}).build(tmp_path / f"{version}.deb")
        return {"pyxis_package_files": [str(deb)]}

    crash_slurmd = "__attribute__((constructor)) void f(void) { extern char *__progname; "
    crash_slurmd += 'if (!strcmp(__progname, "slurmd")) __builtin_trap(); }'
    limited = ("--tags", "containers", "--limit", "gpu02")
    for version, code, complaint in (
        ("1", "", "This Slurm cannot load"),
        ("2", crash_slurmd, "because it stops slurmd"),
    ):
        assert complaint in site(*limited, ok=False, **package(version, code)).text
        assert cluster.user("srun -w gpu02 --immediate=30 true").rc == 0
    cluster.root("gpu02", "dpkg --purge --force-depends enroot+caps enroot nvslurm-plugin-pyxis")
    debs = [(p, tmp_path / f"{p.name}-{arch}.deb") for arch in ("s390x", "all") for p in mirror.enroot_packages(arch)]
    files = {"enroot_package_files": [str(p.build(path)) for p, path in debs], **package("3", "")}
    site(*limited, enroot_url="file:/nowhere", pyxis_url="file:/nowhere", **files)
    assert PLUGIN in cluster.root("gpu02", "cat /etc/railyard/plugstack-pyxis.conf")
    assert cluster.user(f"srun -w gpu02 {IMAGE} cat /etc/image").stdout == "two"
    assert site(*limited, **files).changed_tasks == []


def test_docker_gets_nvidias_runtime_and_keeps_its_settings(cluster, site):
    # A container can give Docker neither a firewall nor overlays.
    own = {"iptables": False, "ip6tables": False, "ip-forward": False, "bridge": "none", "storage-driver": "vfs"}
    cluster.write("gpu01", "/etc/docker/daemon.json", json.dumps(own))
    site("--tags", "containers", "--limit", "gpu01", docker_enabled=True)
    shown = json.loads(cluster.root("gpu01", "docker info --format json"))
    assert "nvidia" in shown["Runtimes"]
    assert shown["Driver"] == "vfs"
