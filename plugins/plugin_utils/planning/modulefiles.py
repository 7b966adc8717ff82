"""Lmod's modules for the software that the nodes have."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils.text import HEADER
from .entries import File, as_lines

DIRECTORY = "/usr/local/share/railyard/modulefiles"
SYSTEM = "/usr"
NCCL, OPEN_MPI = "nccl/system", "openmpi/system"
PURPOSES = {
    "cuda": "NVIDIA's CUDA toolkit, on the GPU nodes",
    "nccl": "NVIDIA's collective communication library, on the GPU nodes",
    "openmpi": "Open MPI. Start its programs with Slurm's --mpi=pmix.",
}
# Open MPI also comes as a dependency of other packages, at any time. So Lmod itself looks whether it is there.
HIDE_MISSING_MPI = f"#%Module\nif {{![file exists /usr/bin/mpirun.openmpi]}} {{ hide-version {OPEN_MPI} }}\n"


def files(modules: Mapping[str, str]) -> list[File]:
    """`modules` has the directory of each module's software, by name/version."""
    written = [
        File(path=f"{DIRECTORY}/{name}.lua", content=_lua(name.partition("/")[0], home))
        for name, home in sorted({OPEN_MPI: SYSTEM, **modules}.items())
    ]
    if OPEN_MPI not in modules:
        written.append(File(path=f"{DIRECTORY}/openmpi/.modulerc", content=HIDE_MISSING_MPI))
    folders = sorted({file["path"].rpartition("/")[0] for file in written})
    return [*written, *(File(path=path, state="directory", exclusive=True) for path in [*folders, DIRECTORY])]


def _lua(software: str, home: str) -> str:
    lines = [f'whatis("{PURPOSES[software]}")']
    if software == "cuda":
        lines.append(f'setenv("CUDA_HOME", "{home}")')
    elif software == "nccl":
        lines.append(f'setenv("NCCL_HOME", "{home}")')
    else:
        lines += [f'setenv("MPI_HOME", "{home}")', 'setenv("SLURM_MPI_TYPE", "pmix")']
    if home != SYSTEM:
        lines += [f'prepend_path("PATH", "{home}/bin")', f'prepend_path("LD_LIBRARY_PATH", "{home}/lib64")']
    return HEADER.replace("#", "--") + as_lines(lines)
