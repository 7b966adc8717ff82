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

# Ansible runs an include for hosts with the same item together, and for other items one after another.
- name: Set up containerd and the kubelet, taking turns where that restarts etcd
  ansible.builtin.include_tasks: runtime.yml
  loop: ["{{ inventory_hostname if kubernetes_plan.await_control_plane else 'the hosts that need no turn' }}"]
  loop_control: {loop_var: kubernetes_turn}

- name: Load the image archives
  railyard.gpu.ensure:
    commands: "{{ kubernetes_plan.image_imports }}"
  when: kubernetes_plan.step is none or kubernetes_step is not none
