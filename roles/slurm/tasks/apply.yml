---
- name: Add Slurm's user and repository
  ansible.builtin.import_tasks: repository.yml
  when: slurm_plan.duties | length > 0
  notify: changed

- name: Prepare the hosts that run Slurm
  ansible.builtin.import_tasks: prepare.yml
  when: slurm_plan.duties | length > 0

- name: Set up the controller
  ansible.builtin.import_tasks: controller.yml
  when: "'controller' in slurm_plan.duties"
  any_errors_fatal: true

# The controller must know a node before its slurmd starts, even when --limit leaves the controller out.
- name: Configure the cluster
  ansible.builtin.import_tasks: cluster.yml
  when: slurm_cluster_plan.is_wanted

- name: Set up the compute nodes
  ansible.builtin.import_tasks: compute.yml
  when: "'compute' in slurm_plan.duties"

- name: Set up the login nodes
  ansible.builtin.import_tasks: login.yml
  when: "'login' in slurm_plan.duties"
