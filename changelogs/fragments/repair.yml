---
major_changes:
  - With ``repair_enabled``, a service moves the jobs off a broken GPU node, and then resets, reboots or power-cycles, tests and returns it.
minor_changes:
  - Add the playbook ``maintenance``, which announces a window, or reboots or patches the compute nodes in turn.
  - The playbook ``accept`` can test drained nodes, test within a reservation, drain the nodes that fail, and run a burn-in.
  - The playbook ``status`` lists the nodes, how long each has been out, their jobs, reservations, repairs and odd firmware.
  - The health agent checks the size of the host's memory, RAID arrays, PCIe errors, lockups, processes left on GPUs and your own programs.
  - Slurm can reboot a node.
  - Each alert has a runbook.
bugfixes:
  - The playbook ``accept`` no longer blames the partner of a node with a slow GPU, and names a reservation that is in its way.
  - A node whose ``nvidia-smi`` hangs for good is drained.
