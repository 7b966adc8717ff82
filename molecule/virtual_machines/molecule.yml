---
# What needs a kernel of its own: NFS, RAID, cgroup v2 and a real reboot. QEMU emulates, so this is slow.
scenario:
  name: virtual_machines
  test_sequence: [verify]
