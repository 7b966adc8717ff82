"""Two virtual machines on a private link. SSH reaches each through a port on loopback."""

import json
import shlex
import socket
import subprocess
from pathlib import Path

import pytest
import testinfra
import yaml
from lab_cluster import Cluster, eventually

from railyard.lab import hosts, image, system
from railyard.lab.host import hardware
from railyard.lab.layout import Layout
from railyard.lab.stand_ins import apt, mirror

# Emulation makes apt very slow, so the image has what site.yml would install.
PACKAGES = """linux-image-amd64 udev kmod chrony munge slurmctld slurmdbd slurmd slurm-client libpam-slurm-adopt
fio mariadb-server nfs-kernel-server mdadm e2fsprogs fdisk squashfs-tools gcc libc6-dev make libslurm-dev
git nano python3-venv tmux lmod"""
SSH_OPTIONS = (
    "-F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR -o ConnectTimeout=60"
)
NAMES = ("ctl", "gpu01")
DISKS = ("blank1", "blank2", "formatted", "partitioned")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def write_overlay(root, public_key):
    profile = hosts.load_profile()
    profile["cpu"] |= {"sockets": 1, "cores_per_socket": 2}
    profile["adapters"]["count"] = 0
    bus_ids = hardware.write_sysfs(root / "opt/railyard-lab/sys", profile, set())
    for link in filter(Path.is_symlink, list(root.rglob("*"))):
        target = Path("/", link.readlink().relative_to(root))
        link.unlink()
        link.symlink_to(target)
    files = {
        "etc/ssh/root.pub": public_key,
        "etc/ssh/sshd_config.d/test.conf": "AuthorizedKeysFile .ssh/authorized_keys /etc/ssh/%u.pub\n",
        "etc/fstab": "/dev/vda / ext4 defaults 0 1\n",
        "etc/hosts": "127.0.0.1 localhost\n",
        "etc/tmpfiles.d/gpus.conf": "".join(f"c /dev/nvidia{minor} 0666 - - - 195:{minor}\n" for minor in range(8)),
        "etc/systemd/network/ssh.network": "[Match]\nMACAddress=52:54:00:00:00:01\n[Network]\nAddress=10.0.2.15/24\n",
        "opt/railyard-lab/gpus.json": json.dumps(hardware.describe_gpus(profile, bus_ids)),
        "usr/local/bin/nvidia-smi": (hosts.PACKAGE / "host/nvidia_smi.py").read_text(),
    }
    for number in (1, 2):
        link = f"[Match]\nMACAddress=52:54:00:00:01:0{number}\n[Network]\nAddress=10.214.0.{number}/24\n"
        files[f"etc/systemd/network/private{number}.network"] = link
    apt.write_tree(root, files)


def build_image(layout):
    directory = layout.directory
    mirror.ensure_mirror(layout)
    write_overlay(directory / "overlay", hosts.ensure_key(layout.ssh_key))
    inside = (
        f"dpkg -i {mirror.ON_HOSTS}/enroot/*/*.deb; : > /etc/machine-id; rm -f /etc/hostname /var/lib/dbus/machine-id; "
        "systemctl disable slurmd slurmctld slurmdbd mariadb nfs-server; systemctl enable systemd-networkd"
    )
    hooks = [
        f'cp -r {directory}/overlay/. "$1"; cp -r {layout.mirror} "$1"{mirror.ON_HOSTS}',
        f'chroot "$1" sh -ec "{inside}"',
        f'install -m 644 "$1"/boot/vmlinuz-* {directory}/kernel',
        f'install -m 644 "$1"/boot/initrd.img-* {directory}/initrd',
    ]
    root, disk = directory / "root", directory / "disk"
    try:
        image.bootstrap("trixie", root, PACKAGES.split(), hooks)
        disk.touch()
        system.run(system.as_root("mke2fs", "-q", "-t", "ext4", "-d", str(root), str(disk), "6G"))
    finally:
        system.run(system.as_root("rm", "-rf", "--one-file-system", str(root)))


class Machines(Cluster):
    def __init__(self, layout):
        self.layout, self.scratch, self.inventory = layout, layout.directory, layout.inventory
        self.ports = {name: free_port() for name in NAMES}
        self.link = free_port()

    def qemu(self, name):
        number, directory = NAMES.index(name) + 1, self.scratch
        private = f"{'listen' if number == 1 else 'connect'}=127.0.0.1:{self.link}"
        options = f"""-m 2048 -smp {number} -cpu max -display none -serial file:{directory}/{name}.log
            -kernel {directory}/kernel -initrd {directory}/initrd
            -append 'root=/dev/vda rw console=ttyS0 quiet mitigations=off systemd.hostname={name}'
            -drive file={directory}/disk,format=raw,if=virtio,snapshot=on
            -netdev user,id=ssh,restrict=on,hostfwd=tcp:127.0.0.1:{self.ports[name]}-:22
            -device virtio-net-pci,netdev=ssh,mac=52:54:00:00:00:01,romfile=
            -netdev socket,id=private,{private}
            -device virtio-net-pci,netdev=private,mac=52:54:00:00:01:0{number},romfile="""
        for disk in DISKS if name == "gpu01" else ():
            with (directory / disk).open("wb") as file:
                file.truncate(256 * 2**20)
            options += (
                f" -drive file={directory}/{disk},format=raw,if=none,id={disk} -device nvme,drive={disk},serial={disk}"
            )
        return subprocess.Popen([system.find_program("qemu-system-x86_64"), *shlex.split(options)])

    def host(self, name, user="root"):
        return testinfra.get_host(
            f"ssh://{user}@127.0.0.1:{self.ports[name]}",
            ssh_identity_file=str(self.layout.ssh_key),
            ssh_extra_args=f"{SSH_OPTIONS} -o BatchMode=yes",
            controlpersist=0,
        )

    def user(self, script):
        return self.host("ctl", "researcher").run(script)

    def boot_id(self, name):
        """None while the machine does not answer."""
        try:
            return self.host(name).run("cat /proc/sys/kernel/random/boot_id").stdout.strip() or None
        except RuntimeError:
            return None

    def save_inventory(self):
        ctl, node = ({"ansible_host": "127.0.0.1", "ansible_port": self.ports[name]} for name in NAMES)
        variables = {
            "ansible_user": "root",
            "ansible_ssh_private_key_file": str(self.layout.ssh_key),
            "ansible_ssh_common_args": SSH_OPTIONS,
            "ansible_python_interpreter": "/usr/bin/python3",
            "ansible_timeout": 120,
            "railyard_network": "10.214.0.0/24",
            "users_list": [{"name": "researcher", "ssh_keys": [hosts.ensure_key(self.layout.ssh_key)]}],
            "nfs_exports": [{"path": "/home"}, {"path": "/datasets", "read_only": True}],
            "nccl_install": False,
            "container_toolkit_enabled": False,
            "verify_timeout": 300,
            **mirror.variables(self.layout),
        }
        node |= {"preflight_sysfs": "/opt/railyard-lab/sys", "scratch_devices": ["/dev/disk/by-id/nvme-*_blank?"]}
        groups = {"slurm_controller": {"ctl": ctl}, "nfs_server": {"ctl": ctl}, "gpu_nodes": {"gpu01": node}}
        children = {group: {"hosts": members} for group, members in groups.items()}
        self.inventory.write_text(yaml.safe_dump({"all": {"vars": variables, "children": children}}))


@pytest.fixture(scope="session")
def machines(own_settings, tmp_path_factory):
    layout = Layout("machines", tmp_path_factory.mktemp("machines"))
    build_image(layout)
    machines, processes = Machines(layout), []
    try:
        for name in NAMES:
            processes.append(machines.qemu(name))
            eventually((layout.directory / f"{name}.log").exists)
        eventually(lambda: all(map(machines.boot_id, NAMES)), 400)
        machines.save_inventory()
        yield machines
    finally:
        for process in processes:
            process.kill()
            process.wait()
        (layout.directory / "disk").unlink()
