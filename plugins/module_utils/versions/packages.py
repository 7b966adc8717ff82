"""The names of the apt packages for a chosen driver and toolkit."""

from __future__ import annotations

from collections.abc import Mapping

from .choice import Cuda, Driver, Situation, dotted

INBOX_RDMA = ["rdma-core", "ibverbs-providers", "ibverbs-utils", "infiniband-diags", "perftest"]


def driver_packages(situation: Situation, driver: Driver, kernels: list[str]) -> list[str]:
    """Returns the driver's packages and its kernels' headers or signed modules. The first has the driver's version."""
    number, is_open = driver.branch, driver.modules == "open"
    headers = [f"linux-headers-{kernel}" for kernel in kernels]
    if situation.os == "debian" and driver.origin == "distribution":
        modules = "nvidia-open-kernel-dkms" if is_open else "nvidia-kernel-dkms"
        return [modules, "nvidia-smi", "libcuda1", "nvidia-persistenced", *headers]
    if situation.os == "debian":
        return ["nvidia-kernel-open-dkms" if is_open else "nvidia-kernel-dkms", "nvidia-driver-cuda", *headers]
    if driver.origin == "distribution":
        flavour = f"{number}-server-open" if is_open else f"{number}-server"
        if situation.needs_signed:
            # A kernel's signed modules fit one driver version, and the archive has only the newest. So the
            # flavour's package is taken, which brings the kernel that fits.
            targets = [situation.kernel_flavour] if situation.kernel_flavour else kernels
            signed = [f"linux-modules-nvidia-{flavour}-{target}" for target in targets]
            return [f"nvidia-utils-{number}-server", f"nvidia-headless-no-dkms-{flavour}", *signed]
        return [f"nvidia-utils-{number}-server", f"nvidia-headless-{flavour}", *headers]
    # NVIDIA dropped the branch from the driver's names at 590.
    return [("nvidia-open" if is_open else "cuda-drivers") + (f"-{number}" if number < 590 else ""), *headers]


def kernel_flavour(kernel: str, installed: Mapping[str, str]) -> str:
    """Returns the flavour of an Ubuntu kernel, such as generic-hwe-24.04.

    It is read from the installed linux-image package that follows this kernel's series, or else from the kernel's name.
    """
    series = ".".join(kernel.split(".")[:2]) + "."
    own = kernel.split("-", 2)[-1]
    flavours = (
        name.removeprefix("linux-image-").replace("virtual", "generic")
        for name, version in installed.items()
        if name.startswith("linux-image-") and version.startswith(series)
    )
    return min((flavour for flavour in flavours if flavour.startswith(own)), key=len, default=own)


def driver_pin(version: str | None) -> dict[str, str]:
    """Returns the entry for `ensure` of the apt preference file that pins all the driver's packages to one version."""
    return {
        "path": "/etc/apt/preferences.d/00-railyard-driver",
        "state": "file" if version else "absent",
        "content": f"Package: *nvidia* *cuda* libnv*\nPin: version {version}-*\nPin-Priority: 1001\n",
    }


def pinning_packages(driver: Driver) -> list[str]:
    """Returns NVIDIA's package that keeps apt on one driver branch, if the driver comes from NVIDIA."""
    return [f"nvidia-driver-pinning-{driver.branch}"] if driver.origin == "nvidia" else []


def companion_packages(situation: Situation, driver: Driver, architecture: str) -> list[str]:
    """Returns the packages that must have exactly the driver's version, such as Fabric Manager and IMEX."""
    names = ["nvidia-fabricmanager", "libnvidia-nscq"] if situation.has_nvswitch or situation.has_nvlink5 else []
    if situation.has_nvlink5 and architecture == "x86_64":
        names.append("libnvsdm")
    if any(gpu.imex for gpu in situation.gpus):
        names.append("nvidia-imex")
    # NVIDIA dropped the branch from these names at 580; Ubuntu keeps it.
    suffix = f"-{driver.branch}" if driver.origin == "distribution" or driver.branch < 580 else ""
    return [name + suffix for name in names]


def dcgm_packages(driver: Driver) -> list[str]:
    """Returns DCGM's packages. They must fit the CUDA release of the driver, not that of the toolkit."""
    cuda = f"cuda{_cuda_major(driver)}"
    return [f"datacenter-gpu-manager-4-{part}" for part in (cuda, "proprietary", f"proprietary-{cuda}")]


def _cuda_major(driver: Driver) -> int:
    return 13 if driver.branch >= 580 else 12


def toolkit_packages(cuda: Cuda) -> list[str]:
    if cuda.toolkit is None:
        return []
    if cuda.origin == "nvidia":
        return [f"cuda-toolkit-{cuda.toolkit[0]}-{cuda.toolkit[1]}"]
    return ["nvidia-cuda-toolkit"]


def toolkit_home(cuda: Cuda) -> str | None:
    """Returns the toolkit's directory, or None if there is no toolkit or its nvcc is already in /usr/bin."""
    return f"/usr/local/cuda-{dotted(cuda.toolkit)}" if cuda.toolkit and cuda.origin == "nvidia" else None


def nccl_packages(situation: Situation, driver: Driver, cuda: Cuda, version: str | None) -> list[str]:
    """Returns NCCL's packages with a version pattern for apt, or none if the origin has no NCCL."""
    names = ["libnccl2", "libnccl-dev"] if cuda.toolkit else ["libnccl2"]
    if cuda.origin == "nvidia":
        # Left to itself, apt would take a CUDA 13 build for a driver that cannot run it.
        major = cuda.toolkit[0] if cuda.toolkit else _cuda_major(driver)
        release = f"{version}-*" if version else "*"
        return [f"{name}={release}+cuda{major}.*" for name in names]
    if cuda.origin == "distribution" and situation.system.archive_has_nccl:
        return [f"{name}={version}-*" if version else name for name in names]
    return []
