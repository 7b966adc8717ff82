---
# Every step of site.yml, in order.
# A role that few hosts have begins with end_role, which starts no process. Where Ansible cannot end it that way, because
# it imports other roles or users may read its results, it is included where it has a plan.
# A role that several tags need is listed under each, and runs once.
- name: Discover and plan
  ansible.builtin.import_role: {name: railyard.gpu.preflight, tasks_from: check, rolespec_validate: false, allow_duplicates: false}
  tags: [always]

- name: Your own roles, first
  ansible.builtin.include_role: {name: "{{ cluster_own_role }}", apply: {tags: [own_roles]}}
  loop: "{{ cluster_plan.first }}"
  loop_control: {loop_var: cluster_own_role}
  tags: [own_roles]

- name: Names, limits and time
  ansible.builtin.import_role: {name: railyard.gpu.base, tasks_from: apply, public: false}
  tags: [base]

- name: Moves between Slurm and Kubernetes
  ansible.builtin.import_role: {name: railyard.gpu.handover, tasks_from: apply, public: false}

- name: NVIDIA's repositories
  ansible.builtin.import_role: {name: railyard.gpu.repositories, tasks_from: apply, public: false}
  tags: [gpu]

- name: RDMA
  ansible.builtin.import_role: {name: railyard.gpu.rdma, tasks_from: apply, public: false}
  tags: [gpu]

- name: The driver
  ansible.builtin.import_role: {name: railyard.gpu.nvidia, tasks_from: apply, public: false}
  tags: [gpu]

- name: CUDA
  ansible.builtin.import_role: {name: railyard.gpu.cuda, tasks_from: apply, public: false}
  tags: [gpu]

- name: Topology
  ansible.builtin.import_role: {name: railyard.gpu.topology, tasks_from: apply, public: false}
  tags: [gpu]

- name: The table of hosts, after a move
  ansible.builtin.import_role: {name: railyard.gpu.base, tasks_from: after_move, public: false}
  tags: [base]

- name: NCCL
  ansible.builtin.import_role: {name: railyard.gpu.nccl, tasks_from: apply, public: false}
  tags: [gpu]

- name: Topology, for the mounts
  ansible.builtin.import_role: {name: railyard.gpu.topology, tasks_from: apply, public: false, allow_duplicates: false}
  tags: [storage]

- name: The NFS server
  ansible.builtin.import_role: {name: railyard.gpu.nfs, tasks_from: apply, public: false}
  tags: [storage]

- name: Lustre
  ansible.builtin.include_role: {name: railyard.gpu.lustre, tasks_from: apply, apply: {tags: [storage]}}
  when: cluster_host_plans.lustre is not none
  tags: [storage]

- name: Weka
  ansible.builtin.import_role: {name: railyard.gpu.weka, tasks_from: apply, public: false}
  tags: [storage]

- name: Scratch space
  ansible.builtin.import_role: {name: railyard.gpu.scratch, tasks_from: apply, public: false}
  tags: [storage]

- name: Mounts
  ansible.builtin.import_role: {name: railyard.gpu.storage, tasks_from: apply, public: false}
  tags: [storage]

- name: Your own roles, before the users
  ansible.builtin.include_role: {name: "{{ cluster_own_role }}", apply: {tags: [own_roles]}}
  loop: "{{ cluster_plan.before_users }}"
  loop_control: {loop_var: cluster_own_role}
  tags: [own_roles]

- name: Users
  ansible.builtin.import_role: {name: railyard.gpu.users, tasks_from: apply, public: false}
  tags: [users]

- name: The directory's users
  ansible.builtin.import_role: {name: railyard.gpu.directory, tasks_from: apply, public: false}
  tags: [users]

- name: The researchers' tools
  ansible.builtin.import_role: {name: railyard.gpu.workspace, tasks_from: apply, public: false}
  tags: [workspace]

- name: Apptainer, perf and GDRCopy
  ansible.builtin.import_role: {name: railyard.gpu.extras, tasks_from: apply, public: false}
  tags: [workspace]

- name: Your own roles, before Slurm
  ansible.builtin.include_role: {name: "{{ cluster_own_role }}", apply: {tags: [own_roles]}}
  loop: "{{ cluster_plan.before_slurm }}"
  loop_control: {loop_var: cluster_own_role}
  tags: [own_roles]

- name: Topology, for Slurm
  ansible.builtin.import_role: {name: railyard.gpu.topology, tasks_from: apply, public: false, allow_duplicates: false}
  tags: [slurm]

- name: Munge
  ansible.builtin.import_role: {name: railyard.gpu.munge, tasks_from: apply, public: false}
  tags: [slurm]

- name: Your scripts
  ansible.builtin.import_role: {name: railyard.gpu.scripts, tasks_from: apply, public: false}
  tags: [slurm]

- name: Slurm
  ansible.builtin.import_role: {name: railyard.gpu.slurm, tasks_from: apply, public: false}
  tags: [slurm]

# Locking a user must stop their jobs too.
- name: Slurm, when only users were asked for and a lock changes
  ansible.builtin.include_role: {name: railyard.gpu.slurm, apply: {tags: [users]}}
  when:
    - "'users' in ansible_run_tags and 'slurm' not in ansible_run_tags and 'all' not in ansible_run_tags"
    - preflight_plan.cluster_plans.slurm.locks_change and 'slurm' not in ansible_skip_tags
  tags: [never, users]

- name: NVIDIA's repositories, for containers
  ansible.builtin.import_role: {name: railyard.gpu.repositories, tasks_from: apply, public: false, allow_duplicates: false}
  tags: [containers]

- name: The container toolkit
  ansible.builtin.import_role: {name: railyard.gpu.container_toolkit, tasks_from: apply, public: false}
  tags: [containers]

- name: Enroot
  ansible.builtin.import_role: {name: railyard.gpu.enroot, tasks_from: apply, public: false}
  tags: [containers]

- name: Pyxis
  ansible.builtin.import_role: {name: railyard.gpu.pyxis, tasks_from: apply, public: false}
  tags: [containers]

- name: Docker
  ansible.builtin.include_role: {name: railyard.gpu.docker, tasks_from: apply, apply: {tags: [containers]}}
  when: cluster_host_plans.docker is not none
  tags: [containers]

- name: GPUDirect-TCPXO
  ansible.builtin.include_role: {name: railyard.gpu.tcpxo, apply: {tags: [gpu]}}
  when: cluster_host_plans.tcpxo is not none
  tags: [gpu]

- name: Topology, for Kubernetes
  ansible.builtin.import_role: {name: railyard.gpu.topology, tasks_from: apply, public: false, allow_duplicates: false}
  tags: [kubernetes]

- name: The cluster's identity, for Kubernetes
  ansible.builtin.import_role: {name: railyard.gpu.munge, tasks_from: apply, public: false, allow_duplicates: false}
  tags: [kubernetes]

- name: Kubernetes
  ansible.builtin.include_role: {name: railyard.gpu.kubernetes, tasks_from: apply, apply: {tags: [kubernetes]}}
  when: preflight_plan.cluster_plans.kubernetes is not none
  tags: [kubernetes]

- name: The example job
  ansible.builtin.import_role: {name: railyard.gpu.example, tasks_from: apply, public: false}
  tags: [containers]

- name: The health agent
  ansible.builtin.import_role: {name: railyard.gpu.health, tasks_from: apply, public: false}
  tags: [health]

- name: The repair service
  ansible.builtin.import_role: {name: railyard.gpu.repair, tasks_from: apply, public: false}
  tags: [health]

- name: The commands and records that explain jobs
  ansible.builtin.import_role: {name: railyard.gpu.explain, tasks_from: apply, public: false}
  tags: [health]

- name: The acceptance test's tools and schedule
  ansible.builtin.import_role: {name: railyard.gpu.accept, tasks_from: prepare, public: false}
  tags: [health]

- name: NCCL's tests
  ansible.builtin.include_role: {name: railyard.gpu.nccl_tests, apply: {tags: [health]}}
  when: cluster_host_plans.nccl_tests is not none
  tags: [health]

- name: Monitoring
  ansible.builtin.include_role: {name: railyard.gpu.monitoring, tasks_from: apply, apply: {tags: [monitoring]}}
  when: preflight_plan.cluster_plans.monitoring is not none
  tags: [monitoring]

- name: Monitoring that is no longer wanted
  ansible.builtin.import_role: {name: railyard.gpu.monitoring_off, tasks_from: apply, public: false}
  tags: [monitoring]

- name: The scheduled backup
  ansible.builtin.include_role: {name: railyard.gpu.backup, tasks_from: schedule, apply: {tags: [backup]}}
  when: cluster_host_plans.backup is not none
  tags: [backup]

- name: The firewall
  ansible.builtin.import_role: {name: railyard.gpu.firewall, tasks_from: apply, public: false}
  tags: [firewall]

- name: Your own roles, last
  ansible.builtin.include_role: {name: "{{ cluster_own_role }}", apply: {tags: [own_roles]}}
  loop: "{{ cluster_plan.last }}"
  loop_control: {loop_var: cluster_own_role}
  tags: [own_roles]
