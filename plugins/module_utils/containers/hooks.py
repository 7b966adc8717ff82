"""The files through which each container feature takes part in jobs. Removing them turns the feature off."""

from __future__ import annotations

ENROOT_AT_BOOT = "/etc/systemd/system/multi-user.target.wants/railyard-enroot.service"
DOCKER_AT_BOOT = "/etc/systemd/system/multi-user.target.wants/docker.service"
DEVICE_LINKS_RULE = "/etc/udev/rules.d/71-railyard-nvidia-dev-char.rules"
TCPXO_DROP_IN = "/etc/systemd/system/slurmd.service.d/railyard-tcpxo.conf"
# slurmctld stalls when this file is missing, so Pyxis is off when it is empty.
PLUGSTACK = "/etc/railyard/plugstack-pyxis.conf"
ENROOT = (
    PLUGSTACK,
    "/usr/local/libexec/railyard/prolog.d/enroot",
    "/usr/local/libexec/railyard/epilog.d/enroot",
    "/etc/enroot/shared/.credentials",
)
DOCKER = (DEVICE_LINKS_RULE,)
TCPXO = (
    "/usr/local/libexec/railyard/prolog.d/tcpxo",
    "/usr/local/libexec/railyard/epilog.d/tcpxo",
    "/etc/modules-load.d/railyard-tcpxo.conf",
    "/etc/enroot/mounts.d/60-railyard-tcpxo.fstab",
    "/etc/railyard/tcpxo.sh",
    TCPXO_DROP_IN,
)
