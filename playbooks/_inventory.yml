---
# With none of Railyard's groups, the other plays would match no host and succeed.
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  tags: [always]
  tasks:
    - name: Refuse an inventory without Railyard's groups
      railyard.gpu.plan:
      when: not (groups[groups | railyard.gpu.controller_group] | default([]) or groups.gpu_nodes | default([]) or groups.provider_slurm | default([]))

    - name: Name the hosts that are left alone
      ansible.builtin.debug:
        msg: "A provider runs Slurm on the hosts of provider_slurm, so Railyard changes nothing there."
      when: groups.provider_slurm | default([]) | length > 0
