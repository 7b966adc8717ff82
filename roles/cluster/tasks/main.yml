---
# Included, not imported: a role that --tags or a condition leaves out then costs nothing.
- name: Names, limits and time
  ansible.builtin.include_role: {name: railyard.gpu.base, apply: {tags: [base]}}
  tags: [base]

- name: RDMA, the driver and CUDA
  ansible.builtin.include_role: {name: railyard.gpu.cuda, apply: {tags: [gpu]}}
  tags: [gpu]

- name: Topology and NCCL
  ansible.builtin.include_role: {name: railyard.gpu.nccl, apply: {tags: [gpu]}}
  tags: [gpu]

- name: Storage
  ansible.builtin.include_role: {name: railyard.gpu.storage, apply: {tags: [storage]}}
  tags: [storage]

- name: Users
  ansible.builtin.include_role: {name: railyard.gpu.users, apply: {tags: [users]}}
  tags: [users]

- name: Slurm
  ansible.builtin.include_role: {name: railyard.gpu.slurm, apply: {tags: [slurm]}}
  tags: [slurm]

# Locking a user must stop their jobs too.
- name: Slurm, when only users were asked for and a lock changes
  ansible.builtin.include_role: {name: railyard.gpu.slurm, apply: {tags: [users]}}
  when:
    - preflight_plan.locks_change and 'slurm' not in ansible_skip_tags
    - "'users' in ansible_run_tags and 'slurm' not in ansible_run_tags and 'all' not in ansible_run_tags"
  tags: [users]

- name: Enroot and Pyxis
  ansible.builtin.include_role: {name: railyard.gpu.pyxis, apply: {tags: [containers]}}
  tags: [containers]

- name: Docker
  ansible.builtin.include_role: {name: railyard.gpu.docker, apply: {tags: [containers]}}
  when: preflight_host.containers.docker_packages | length > 0
  tags: [containers]

- name: GPUDirect-TCPXO
  ansible.builtin.include_role: {name: railyard.gpu.tcpxo, apply: {tags: [gpu]}}
  when: preflight_host.containers.tcpxo
  tags: [gpu]

- name: The example job
  ansible.builtin.include_role: {name: railyard.gpu.example, apply: {tags: [containers]}}
  tags: [containers]

- name: The health agent
  ansible.builtin.include_role: {name: railyard.gpu.health, apply: {tags: [health]}}
  tags: [health]

- name: The acceptance test's tools and schedule
  ansible.builtin.include_role: {name: railyard.gpu.accept, tasks_from: prepare, apply: {tags: [health]}}
  tags: [health]

- name: NCCL's tests
  ansible.builtin.include_role: {name: railyard.gpu.nccl_tests, apply: {tags: [health]}}
  when: preflight_host.builds_nccl_tests
  tags: [health]

- name: Monitoring
  ansible.builtin.include_role: {name: railyard.gpu.monitoring, apply: {tags: [monitoring]}}
  when: preflight_plan.monitoring is not none
  tags: [monitoring]

- name: Monitoring that is no longer wanted
  ansible.builtin.include_role: {name: railyard.gpu.monitoring_off, apply: {tags: [monitoring]}}
  when: preflight_plan.monitoring_off.values() is any
  tags: [monitoring]

- name: The scheduled backup
  ansible.builtin.include_role: {name: railyard.gpu.backup, tasks_from: schedule, apply: {tags: [backup]}}
  when: "'slurm_controller' in group_names"
  tags: [backup]

- name: The firewall
  ansible.builtin.include_role: {name: railyard.gpu.firewall, apply: {tags: [firewall]}}
  tags: [firewall]
