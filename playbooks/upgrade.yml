---
- name: Check the inventory
  ansible.builtin.import_playbook: _inventory.yml

- name: Refuse a jump that Slurm does not support
  hosts: "{{ groups | railyard.gpu.members_of }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Leave a provider's Slurm alone
      ansible.builtin.meta: end_host
      when: "'provider_slurm' in group_names"

    - name: Compare the releases
      railyard.gpu.upgrade_slurm: {step: survey, release: "{{ upgrade_slurm }}"}
      ignore_unreachable: true
      when: upgrade_slurm | default(none) is truthy

    - name: Refuse to move nodes ahead of the controllers
      ansible.builtin.fail:
        msg: Slurm's controllers move first. Include slurm_controller in --limit.
      when: upgrade_slurm | default(none) is truthy and groups.slurm_controller is not subset(ansible_play_hosts)

- name: Look for what is pending
  hosts: "{{ groups | railyard.gpu.members_of }}"
  gather_facts: false
  become: true
  check_mode: true
  vars: {upgrade_phase: looking, railyard_own_playbook: true}
  roles: [railyard.gpu.cluster]

- name: Fetch what a newer Kubernetes needs
  hosts: "{{ groups | railyard.gpu.members_of(['kubernetes_control_plane', 'kubernetes_nodes']) }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Fetch programs and images
      ansible.builtin.include_role: {name: railyard.gpu.kubernetes, tasks_from: fetch_upgrade}
      when: inventory_hostname in preflight_plan.host_plans | default({})

- name: Move Kubernetes's control plane, one host at a time
  hosts: "{{ groups | railyard.gpu.members_of(['kubernetes_control_plane']) }}"
  gather_facts: false
  become: true
  serial: 1
  any_errors_fatal: true
  tasks:
    - name: Run kubeadm
      ansible.builtin.include_role: {name: railyard.gpu.kubernetes, tasks_from: upgrade}
      when: inventory_hostname in preflight_plan.host_plans | default({})

- name: Look for what a newer control plane makes pending
  hosts: "{{ groups | railyard.gpu.members_of if groups.kubernetes_control_plane | default([]) else '!all' }}"
  gather_facts: false
  become: true
  check_mode: true
  vars: {upgrade_phase: looking, railyard_own_playbook: true}
  roles: [railyard.gpu.cluster]

- name: Move the control plane's kubelets, one host at a time
  hosts: "{{ groups | railyard.gpu.members_of(['kubernetes_control_plane']) }}"
  gather_facts: false
  become: true
  serial: 1
  any_errors_fatal: true
  roles: [railyard.gpu.cluster]

- name: Move Slurm's controllers
  hosts: "{{ groups | railyard.gpu.members_of }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Leave out the hosts that are not in the plan
      ansible.builtin.meta: end_host
      when: upgrade_slurm | default(none) is falsy or inventory_hostname not in preflight_plan.host_plans | default({})

    - name: Add Slurm's repository
      ansible.builtin.include_role: {name: railyard.gpu.slurm, tasks_from: repository}

    - name: Back up, then move slurmdbd and slurmctld
      ansible.builtin.include_role: {name: railyard.gpu.upgrade, tasks_from: controllers}

- name: Find what each node needs
  hosts: "{{ groups | railyard.gpu.members_of(['gpu_nodes', 'cpu_nodes', 'kubernetes_nodes']) }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  roles: [railyard.gpu.upgrade]

- name: Change one canary, then batches
  hosts: railyard_upgrading
  gather_facts: false
  become: true
  serial: [1, "{{ upgrade_batch | default('25%', true) }}"]
  any_errors_fatal: true
  vars: {upgrade_phase: changing}
  tasks:
    - name: Empty the batch, and move its versions
      ansible.builtin.include_role: {name: railyard.gpu.upgrade, tasks_from: begin}

    - name: Apply every role
      ansible.builtin.include_role: {name: railyard.gpu.cluster, public: true}

    - name: Check the batch, and return it to service
      ansible.builtin.include_role: {name: railyard.gpu.upgrade, tasks_from: finish}

- name: Move Slurm on the login nodes
  hosts: "{{ groups | railyard.gpu.members_of(['slurm_controller', 'slurm_login']) }}"
  gather_facts: false
  become: true
  tasks:
    - name: Move Slurm
      railyard.gpu.upgrade_slurm: {step: install, release: "{{ upgrade_slurm }}"}
      when: upgrade_slurm | default(none) is truthy and 'provider_slurm' not in group_names

- name: Bring the rest in line, and verify
  ansible.builtin.import_playbook: site.yml
