---
- name: Check the variables
  ansible.builtin.validate_argument_spec:
    argument_spec: "{{ lookup('railyard.gpu.argument_spec', 'remove_nodes') }}"
  tags: [always]

- name: Find the nodes
  railyard.gpu.slurm_leaving:
    names: "{{ remove_nodes_names }}"
    control_plane: "{{ remove_nodes_cluster_plan.control_plane }}"
  register: remove_nodes_found

- name: Drain them, and wait for their jobs
  railyard.gpu.slurm_nodes:
    drain: "{{ dict(remove_nodes_found.nodes | product(['it is being removed'])) }}"
    owner: remove_nodes
    wait_for_jobs: "{{ lookup('railyard.gpu.setting', 'remove_nodes_timeout') }}"

# The inventory may point that name at another machine by now, so the machine is asked about its jobs too.
- name: Stop the scheduler on those that still answer, and take the cluster's key off them
  railyard.gpu.ensure:
    only_when_idle: "{{ item }}"
    files:
      - {path: /etc/munge/munge.key, state: absent}
      - {path: /etc/railyard/cluster-id, state: absent}
    commands: ["{{ remove_nodes_cluster_plan.leave_kubernetes }}"]
    services:
      - {name: railyard-health, state: stopped}
      - {name: railyard-repair-node, state: stopped}
      - {name: railyard-recorder, state: stopped}
      - {name: slurmd, state: stopped}
      - {name: sackd, state: stopped}
      - {name: munge, state: stopped}
  loop: "{{ remove_nodes_found.nodes.values() | intersect(groups.all) | sort }}"
  delegate_to: "{{ item }}"
  ignore_unreachable: true
  register: remove_nodes_stopped

# A broken node must still be removable. The summary tells of any trouble here.
- name: Stop their exporters and their log forwarding
  railyard.gpu.monitoring_off:
  loop: "{{ remove_nodes_found.nodes.values() | intersect(groups.all) | sort }}"
  delegate_to: "{{ item }}"
  ignore_unreachable: true
  ignore_errors: true
  register: remove_nodes_silenced

# Trouble on the monitoring host must not keep a node in Slurm.
- name: Stop watching them
  railyard.gpu.ensure:
    files: "{{ remove_nodes_found.target_files }}"
  delegate_to: "{{ remove_nodes_cluster_plan.monitoring_server or inventory_hostname }}"
  ignore_unreachable: true
  ignore_errors: true
  register: remove_nodes_unwatched
  when: remove_nodes_cluster_plan.monitoring_server is not none

- name: Stop exporting to them
  railyard.gpu.ensure:
    files: "{{ remove_nodes_found.export_files }}"
    commands: [{run: [exportfs, -ra], unless: ["false"]}]
  delegate_to: "{{ remove_nodes_cluster_plan.nfs_server or inventory_hostname }}"
  when: remove_nodes_cluster_plan.nfs_server is not none

- name: Forget their BMCs' passwords
  railyard.gpu.ensure:
    files: "{{ remove_nodes_found.repair_files }}"

- name: Take them out of Kubernetes
  railyard.gpu.kubernetes_nodes:
    removed: "{{ remove_nodes_found.nodes | list }}"
  when: remove_nodes_cluster_plan.control_plane | length > 0

- name: Take them out of the records of a cluster without Slurm
  railyard.gpu.remember:
    cluster_name: "{{ remove_nodes_cluster_plan.settings.cluster_name }}"
    forget: "{{ remove_nodes_found.nodes | list }}"
  when: not remove_nodes_cluster_plan.with_slurm

- name: Take them out of Slurm and the records
  railyard.gpu.slurm_config:
    nodes: []
    remove: "{{ remove_nodes_found.nodes | list }}"
    settings: "{{ remove_nodes_cluster_plan.settings }}"
  when: remove_nodes_cluster_plan.with_slurm
  register: remove_nodes_configured

- name: Tell the standby controllers
  railyard.gpu.ensure:
    files: "{{ remove_nodes_configured.files }}"
    services:
      - {name: slurmctld, watch: "{{ remove_nodes_configured.files | map(attribute='path') }}"}
  loop: "{{ remove_nodes_cluster_plan.standbys }}"
  delegate_to: "{{ item }}"
  ignore_unreachable: true

- name: Summary
  ansible.builtin.debug:
    msg:
      - "Removed: {{ remove_nodes_found.nodes | join(', ') }}. Take them out of the inventory, or site.yml adds them again."
      - "Still holding the cluster's key: {{ remove_nodes_unreached | join(', ') or 'none' }}."
      - "Trouble in stopping their monitoring: {{ remove_nodes_troubles | join(' ') or 'none' }}."
  vars:
    remove_nodes_reached: >-
      {{ remove_nodes_stopped.results | rejectattr('unreachable', 'defined') | rejectattr('pending', 'defined')
         | map(attribute='item') }}
    remove_nodes_troubles: >-
      {{ (remove_nodes_silenced.results + [remove_nodes_unwatched]) | select('failed') | map(attribute='msg') }}
    remove_nodes_unreached: "{{ remove_nodes_found.nodes.values() | difference(remove_nodes_reached) | sort }}"
