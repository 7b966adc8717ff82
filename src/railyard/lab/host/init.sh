#!/bin/sh
# A lab host's first process: evens out what differs from a server, then becomes systemd.
set -eu

# On cgroup v1, Podman shares the machine's systemd hierarchy between containers. The host's own lies beneath.
if [ "$(grep -c ' /sys/fs/cgroup/systemd ' /proc/mounts)" -gt 1 ]; then
    umount --lazy /sys/fs/cgroup/systemd
fi
# The controllers arrive read-only, and slurmd must write to them.
findmnt --noheadings --raw --types cgroup,cgroup2 --output TARGET | while read -r target; do
    mount -o remount,bind,rw "$target"
done
# On a server this is a plain file, which can be replaced and which counts at boot.
umount --quiet /etc/hostname || true
# The host's network outlives it here, but a server starts without the bridge of its pods.
ip link delete cni0 2>/dev/null || true
# The kernel's log is the machine's. No rule lets a host open this device.
mknod /dev/no-kmsg c 1 11
mount --bind /dev/no-kmsg /proc/kmsg

exec /sbin/init
