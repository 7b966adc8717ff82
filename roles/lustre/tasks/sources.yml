---
- name: Add the Lustre client's repository
  railyard.gpu.ensure:
    files: "{{ lustre_plan.repository_files }}"
  when: lustre_plan is not none and lustre_plan.repository_files | length > 0
  notify: changed
