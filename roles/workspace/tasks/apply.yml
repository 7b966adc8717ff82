---
- name: Install the researchers' tools and modules, and let them reach their jobs' nodes
  railyard.gpu.ensure:
    packages: "{{ workspace_plan.packages }}"
    files: "{{ workspace_plan.files + workspace_module_files }}"
    commands: "{{ workspace_plan.commands }}"
  vars:
    workspace_module_files: "{{ workspace_cluster_plan.module_files if workspace_plan.lists_all_modules else workspace_plan.module_files }}"
  when: workspace_plan is not none
