---
- name: Fetch the programs, and run Railyard's helpers
  railyard.gpu.ensure:
    downloads: "{{ kubernetes_plan.downloads }}"
    packages: "{{ kubernetes_plan.packages }}"
    files: "{{ kubernetes_own_files + kubernetes_plan.around_pods.files }}"
    commands: "{{ kubernetes_plan.unpack + kubernetes_plan.around_pods.commands }}"
    services: "{{ kubernetes_plan.around_pods.services }}"
  vars:
    kubernetes_own_files: >-
      {{ query('railyard.gpu.program', 'kubernetes.command', command='railyard-kubernetes')
         + [{'path': '/etc/railyard/cluster-id', 'content': kubernetes_stored.cluster_id ~ kubernetes_line_end}] }}
    kubernetes_line_end: "\n"

- name: Set up containerd and the kubelet
  ansible.builtin.import_tasks: runtime.yml
  when: kubernetes_plan.turn is none

# Ansible runs the includes of different items one after another.
- name: Take turns where that restarts etcd
  ansible.builtin.include_tasks: turn.yml
  loop: ["{{ inventory_hostname }}"]
  loop_control: {loop_var: kubernetes_turn}
  when: kubernetes_plan.turn is not none

- name: Load the image archives
  railyard.gpu.ensure:
    commands: "{{ kubernetes_plan.image_imports }}"
  when: kubernetes_plan.step is none or kubernetes_step is not none
