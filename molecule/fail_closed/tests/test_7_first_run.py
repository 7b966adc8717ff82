"""What a real server brings: nightly updates, an image's own files and pins, and features that are turned off."""

from contextlib import contextmanager

import pytest
from lab_cluster import eventually, lab

from railyard.lab.stand_ins.apt import Package, new_signer

NODE = "gpu02"
AZURE_NCCL = "NCCL_IB_PCI_RELAXED_ORDERING=1\nNCCL_TOPO_FILE=/opt/microsoft/ndv5/topo.xml\nNCCL_IGNORE_CPU_AFFINITY=1\n"
UPDATES = """#clear Unattended-Upgrade::Origins-Pattern;
Unattended-Upgrade::Origins-Pattern:: "label=updates";
Dir::Etc::sourcelist "/srv/updates/sources.list";
Dir::Etc::sourceparts "/dev/null";
Dir::State::lists "/srv/updates/lists";
"""


@contextmanager
def with_files(cluster, files):
    try:
        for path, text in files.items():
            cluster.write(NODE, path, text)
        yield
    finally:
        cluster.root(NODE, f"rm -f {' '.join(files)}")


@pytest.fixture(scope="module")
def updaters(cluster):
    cluster.install(NODE, "needrestart unattended-upgrades")
    yield
    cluster.root(NODE, "apt-get -yqq purge needrestart unattended-upgrades; rm -rf /srv/updates")


def test_a_library_update_restarts_nothing(cluster, updaters):
    def started():
        return cluster.root(NODE, "systemctl show --value --property=InvocationID slurmd munge").split()

    # Ubuntu's needrestart restarts services unless it is told otherwise.
    with with_files(cluster, {"/etc/needrestart/conf.d/00-as-ubuntu.conf": "$nrconf{restart} = 'a';\n"}):
        before = started()
        cluster.root(NODE, 'f=$(realpath /usr/lib/*/libmunge.so.2); cp -p "$f" "$f.new"; mv "$f.new" "$f"')
        listed = cluster.root(NODE, "needrestart -l 2>&1; needrestart -l -r a 2>&1")
        assert started() == before
        assert "slurmd.service" in listed or "munge.service" in listed
    cluster.root(NODE, "systemctl restart munge slurmd")


def test_unattended_upgrades_leave_slurm_and_munge_alone(cluster, updaters, tmp_path):
    with new_signer("railyard-test.") as signer:
        signer.publish_flat(tmp_path, [Package(name, "99:1") for name in ("slurmd", "munge", "perftest")], "updates")
        (tmp_path / "key.asc").write_text(signer.armoured_key)
    (tmp_path / "sources.list").write_text("deb [signed-by=/srv/updates/key.asc] file:/srv/updates ./\n")
    cluster.upload(NODE, tmp_path, "/srv/updates")
    with with_files(cluster, {"/etc/apt/apt.conf.d/60updates": UPDATES}):
        cluster.root(NODE, "mkdir -p /srv/updates/lists/partial; apt-get -qq update")
        said = cluster.root(NODE, "unattended-upgrade --dry-run --verbose 2>&1")
    assert "Packages that will be upgraded: perftest" in said.splitlines()


def test_an_images_nccl_settings_and_railyards_both_outlast_its_rewrite_at_boot(cluster):
    def settings():
        return set(cluster.root(NODE, "cat /etc/nccl.conf").splitlines())

    before = settings()
    try:
        cluster.root(NODE, f"cat /dev/null > /etc/nccl.conf; printf '{AZURE_NCCL}' > /etc/nccl.conf")
        eventually(lambda: settings() == before | set(AZURE_NCCL.split()), 15)
    finally:
        cluster.root(NODE, "rm /etc/nccl.conf; railyard-nccl-conf")
    assert "sku-customizations.service" in cluster.root(NODE, "systemctl show --property=After railyard-nccl-conf")


def test_preflight_asks_apt_and_reports_acs_without_changing_anything(cluster):
    def preflight(**variables):
        options = ("playbooks/preflight.yml", "--limit", f"gpu01,{NODE}")
        return cluster.play(*options, base_packages=["sl"], **variables).text

    pin = {"/etc/apt/preferences.d/image-pin": "Package: sl*\nPin: origin *debian.org*\nPin-Priority: -1\n"}
    lab("fault", NODE, "acs")
    try:
        with with_files(cluster, pin):
            before = cluster.fingerprint(NODE), cluster.root(NODE, "ls -l --full-time /var/lib/apt/lists")
            refused, allowed = preflight(ok=False), preflight(base_unpinned_packages=["sl*"])
            assert (cluster.fingerprint(NODE), cluster.root(NODE, "ls -l --full-time /var/lib/apt/lists")) == before
    finally:
        lab("heal", NODE)
    assert f"Skipped: {NODE}: apt cannot install what it needs: Package 'sl' has no installation candidate" in refused
    assert "Correct the pin in /etc/apt/preferences.d/image-pin" in refused
    assert "Skipped" not in allowed
    assert f"Warning: {NODE}: ACS is on in its PCIe switches" in allowed


def test_containers_are_turned_off_but_not_under_a_job(cluster):
    def site(**variables):
        return cluster.site("--tags", "containers", "--limit", NODE, verify_job=False, **variables)

    def has_pyxis():
        return "--container-image" in cluster.root(NODE, "srun --help")

    try:
        with cluster.running_job(f"-w {NODE} --gpus=1") as job:
            assert f"Pending: {NODE}, until no job runs there" in site(enroot_enabled=False).summary
            assert (has_pyxis(), cluster.job_state(job)) == (True, "RUNNING")
        site(enroot_enabled=False)
        assert not has_pyxis()
        assert cluster.root(NODE, "find /usr/local/libexec/railyard -name enroot") == ""
        assert not cluster.host(NODE).service("railyard-enroot").is_enabled
        assert cluster.host(NODE).file("/var/lib/enroot/cache").is_directory
        assert cluster.user(f"srun -w {NODE} hostname").stdout.strip() == NODE
    finally:
        site()
    assert has_pyxis()


def test_railyards_docker_gets_device_links_and_stops_when_it_is_turned_off(cluster):
    def site(**variables):
        return cluster.site("--tags", "containers", "--limit", NODE, verify_job=False, **variables)

    def states(question):
        return set(cluster.host(NODE).run(f"systemctl {question} docker.socket docker containerd").stdout.split())

    cluster.fit_docker_to_the_lab(NODE)
    try:
        site(docker_enabled=True, container_toolkit_enabled=None)
        assert states("is-active") == {"active"}
        assert cluster.root(NODE, "readlink /dev/char/195:255").endswith("nvidiactl")
        assert site(docker_enabled=True).changed_tasks == []
        site()
        assert (states("is-active"), states("is-enabled")) == ({"inactive"}, {"disabled"})
        assert cluster.host(NODE).file("/var/lib/docker").is_directory
    finally:
        cluster.root(NODE, "DEBIAN_FRONTEND=noninteractive apt-get -yqq purge docker.io docker-cli containerd")
        cluster.root(NODE, "rm -rf /etc/docker /etc/railyard/installed/docker.io /etc/railyard/installed/containerd")
