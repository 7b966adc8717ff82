"""The shapes of the data that flows from discovery to the plan and into the controller's store."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

RECORD_FORMAT = 1
# Raised when a default changes that could break jobs. A cluster keeps the number with which it was created.
NEWEST_DEFAULTS = 2
COMPUTE_GROUPS = ("gpu_nodes", "cpu_nodes")
CONTROL_PLANE, KUBERNETES_NODES = "kubernetes_control_plane", "kubernetes_nodes"
# A cluster also needs a host in the group that controller_group names.
REQUIRED_GROUPS = ("gpu_nodes",)
# The groups that can have thousands of hosts.
NODE_GROUPS = (*COMPUTE_GROUPS, KUBERNETES_NODES)
GROUPS = (
    *("slurm_controller", "gpu_nodes", "slurm_login", "cpu_nodes", "nfs_server", "monitoring"),
    *(CONTROL_PLANE, KUBERNETES_NODES),
)
# It exists while a host is a compute node of Slurm.
SLURMD_DROP_IN = "/etc/systemd/system/slurmd.service.d/railyard.conf"
# Hosts whose Slurm a provider runs, and nodes that their cloud may take back.
PROVIDER_SLURM = "provider_slurm"
SPOT_NODES = "spot_nodes"
# The file for each node on the NFS server, and on the monitoring host.
EXPORT_FILE = "/etc/exports.d/railyard-{}.exports"
TARGET_FILE = "/etc/prometheus/railyard-targets/{}.json"
# A file for each package with a service that Railyard installed.
INSTALLED_MARKS = "/etc/railyard/installed"
NFS_EXPORTED = "/var/lib/nfs/railyard-exported"
IPOIB_AT_BOOT = "/etc/systemd/system/multi-user.target.wants/railyard-ipoib.service"
REPAIR_UNITS = ("/etc/systemd/system/railyard-repair.service", "/etc/systemd/system/railyard-repair-node.service")
# Each exists while a part of the role explain is in use.
LEDGER_AT_BOOT = "/etc/systemd/system/multi-user.target.wants/railyard-ledger.service"
RECORDER_AT_BOOT = "/etc/systemd/system/multi-user.target.wants/railyard-recorder.service"
JOB_COMMAND = "/usr/local/bin/railyard-job"
TIMER_AT_BOOT = "/etc/systemd/system/timers.target.wants/{}.timer"
MEMBER_SYNC, QUOTAS = "railyard-members", "railyard-quotas"
# Each exists while the role directory, or the role workspace, is in use.
SSSD_CONF = "/etc/sssd/conf.d/railyard.conf"
WORKSPACE_MARK = "/etc/railyard/workspace"
PERF_SETTINGS = "/etc/sysctl.d/90-railyard-perf.conf"
QUOTA_SETTINGS = "/etc/railyard/quotas.json"
# Start-up files of a `module` command that is not the distribution's Lmod.
OTHER_MODULE_COMMANDS = ("/etc/profile.d/modules.sh", "/etc/profile.d/z00_lmod.sh")
# It takes the place of rdma-core's rule of the same name.
RDMA_NAMING_RULE = "/etc/udev/rules.d/60-rdma-persistent-naming.rules"


def controller_group(groups: Mapping[str, Sequence[str]]) -> str:
    """The group whose first host is the first controller, which keeps the cluster's records and secrets."""
    return CONTROL_PLANE if groups.get(CONTROL_PLANE) and not groups.get("slurm_controller") else "slurm_controller"


class PciDevice(TypedDict):
    bus_id: str
    vendor: str
    device_id: str
    numa_node: int
    pci_path: list[str]


class Gpu(PciDevice):
    minor: int | None
    uuid: str | None
    name: str | None


class Adapter(PciDevice):
    kind: str
    rdma_name: str | None
    guid: str | None
    interface: str | None
    # On an NVLink 5 board: it leads to the NVSwitches, not to the fabric.
    manages_nvlink: bool


class Cpu(TypedDict):
    model: str
    sockets: int
    cores: int
    threads: int


class Machine(TypedDict):
    """A host's hardware and system, which are stored in its record."""

    machine_id: str
    os: str
    os_version: str
    kernel: str
    architecture: str
    virtual: bool
    secure_boot: bool
    cpu: Cpu
    memory_mib: int
    numa_cpus: dict[str, str]
    # Each NUMA node's socket, as Slurm counts them. One that has no CPU or spans sockets is left out.
    numa_sockets: dict[str, int]
    gpus: list[Gpu]
    nvswitches: int
    adapters: list[Adapter]
    driver_version: str | None


class OperatorAccess(TypedDict):
    name: str
    uid: int
    shell: str
    installed_shells: list[str]
    is_railyard_admin: bool
    # sudo also lets them run everything without a password by a rule that is not Railyard's.
    has_other_sudo: bool
    groups: list[str]
    # The words of the rules that let people in, and of those that keep them out.
    allowed_names: list[str]
    denied_names: list[str]
    # The lines of authorized_keys inside and outside Railyard's block.
    managed_keys: list[str]
    own_keys: list[str]
    # The fingerprint of this connection's key, or operator_access.NO_KEY or LOCAL. None when sshd's log does not say.
    login: str | None


class Status(TypedDict):
    """A host's state at the time of discovery, which is not stored."""

    hostname: str
    boot_id: str
    clock: float
    free_mib: dict[str, int]
    var_is_separate: bool
    # Each address with its interface.
    addresses: dict[str, str]
    default_address: str | None
    user_ids: dict[str, list[int]]
    group_ids: dict[str, int]
    sudo_user: str | None
    operator: OperatorAccess | None
    monitoring_parts: list[str]
    has_systemd: bool
    time_daemon: str | None
    slurm_version: str | None
    slurm_is_schedmd: bool
    slurm_running: bool
    # The path of a slurm.conf that Railyard did not write.
    foreign_slurm_conf: NotRequired[str | None]
    # The public half of its Ed25519 host key, as sshd's files write it.
    ssh_host_key: NotRequired[str | None]
    cluster_id: str | None


class DriverChoice(TypedDict):
    """Kept on a node whose driver Railyard installed. `installing` stays true until that driver has answered."""

    format: int
    origin: str
    branch: int
    modules: str
    version: str | None
    installing: bool
    # The playbook upgrade made this choice.
    upgrading: bool


class PcieStatus(TypedDict):
    # Downstream ports of the GPUs' switches.
    acs_bridges: list[str]
    unread_bridges: list[str]
    # off, passthrough or translating
    iommu: str


class AptQuestion(TypedDict):
    packages: list[str]
    # Asked about only where the system's archive already has `components` on.
    from_components: list[str]
    components: list[str]
    # The text of apt's files that the run will write before it installs anything.
    proxy: str
    pin: str


class AptAnswer(TypedDict):
    asked: list[str]
    # Why they cannot be installed, and the files whose pins forbid one of them.
    problem: str | None
    pin_files: list[str]
    # Why apt could not tell.
    unknown: str | None
    download_mib: int
    install_mib: int


class KubernetesStatus(TypedDict):
    # Railyard has begun to make the host a member.
    is_ours: bool
    is_joined: bool
    runs_pods: bool
    kubelet_version: str | None
    # Only a control-plane host has one.
    api_version: str | None
    # The fingerprint of the certificate authority that it trusts.
    authority: str | None
    has_etcd_data: bool
    has_snapshot: bool
    # As the first controller, it asks Kubernetes about the cluster's nodes.
    has_access: bool
    cgroup_v2: bool


class PyxisInForce(TypedDict):
    """A build of Railyard's that fits the host's Slurm, and that srun and slurmd have loaded."""

    version: str
    system: str
    runtime_path: str


class StackFindings(TypedDict, total=False):
    """A key that is missing means that nothing of the kind was found."""

    pcie: PcieStatus
    # The running kernel has a module tree, and it lacks the RDMA drivers.
    lacks_rdma_modules: bool
    # Each adapter's first port, by bus id.
    port_guids: dict[str, str]
    # Who wrote RDMA_NAMING_RULE: railyard, foreign or nobody.
    naming_rule: str
    # Settings that somebody else put into files which Railyard writes too.
    foreign_nccl: dict[str, str]
    foreign_enroot: dict[str, str]
    own_apt_urls: list[str]
    own_packages: list[str]
    # The files whose presence shows that a feature is turned on.
    hooks: list[str]
    apt_answer: AptAnswer
    # The release of each toolkit in /usr/local, such as 13.0.
    cuda_toolkits: list[str]
    mig_gpus: int
    kubernetes: KubernetesStatus
    munge_key_digest: str | None
    pyxis: PyxisInForce | None


class StackStatus(StackFindings):
    """The GPU and RDMA software that a host has now."""

    driver_choice: DriverChoice | None
    has_nvidia_smi: bool
    driver_modules: str | None
    counters_restricted: bool
    fabric_incomplete: bool
    # The versions of the packages that the plan asks about.
    packages: dict[str, str]
    ofed_loaded: bool
    newest_kernel: str | None
    apt_urls: list[str]
    active_adapters: list[str]
    lldp_switches: dict[str, str]
    cached_files: list[str]


class Mounted(TypedDict):
    """storage/mounts.py has the same type, because it is installed as one file. mypy keeps the two alike."""

    source: str
    fstype: str
    read_only: bool


class MountPoint(TypedDict):
    mounted: Mounted | None
    answers: bool
    is_link: bool
    has_files: bool


class StorageStatus(TypedDict):
    points: dict[str, MountPoint]
    in_use: bool
    has_weka: bool
    own_units: list[str]
    scratch_problems: list[str]
    scratch_exists: bool
    # The CPUs of each core, with the cores in Slurm's order. Read only for hosts that mount Weka.
    cores: list[list[int]]


class KubernetesMember(TypedDict):
    # Of the API server on a control-plane host, and otherwise of the kubelet.
    version: str
    labels: dict[str, str]
    # The shared mounts that its pods can use, each with whether it is writable.
    mounts: dict[str, bool]


class Node(TypedDict):
    """One stored record. `definition` and `gres` are Slurm's lines; a host that runs no jobs has none."""

    format: int
    name: str
    inventory_name: str
    address: str
    groups: list[str]
    machine: Machine
    definition: dict[str, str]
    gres: list[dict[str, str]]
    # From its leaf switch upwards.
    switches: list[str]
    nvlink_domain: str | None
    # The other hosts trust this key to say which user is connecting.
    ssh_host_key: NotRequired[str]
    # The directory of each environment module's software.
    modules: NotRequired[dict[str, str]]
    kubernetes: NotRequired[KubernetesMember]


class Cluster(TypedDict):
    format: int
    # Missing, which counts as 1, in a cluster that version 0.1.0 built or that was adopted.
    defaults: NotRequired[int]
    id: str
    name: str
    user_ids: dict[str, list[int]]
    group_ids: dict[str, int]


class KubernetesRecord(TypedDict):
    """Stored beside Kubernetes's keys."""

    format: int
    # The control plane has run, so an empty one must never take its place.
    is_created: bool
    # The variables that cannot change afterwards.
    fixed: dict[str, str]
    # Of the variables that kubeadm reads only when it creates the cluster.
    settings_digest: str
    checksums: dict[str, str]


class StoredKubernetes(TypedDict):
    """What the planner knows of that record."""

    is_created: bool
    fixed: dict[str, str]
    settings_digest: str
    authority: str


def is_scheduled(node: Node) -> bool:
    """Whether Slurm or Kubernetes gives work to this host."""
    return bool(node["definition"]) or ("kubernetes" in node and KUBERNETES_NODES in node["groups"])
