---
- name: Fetch the key of NVIDIA's repository
  railyard.gpu.ensure:
    downloads: "{{ repositories_plan.downloads }}"
    commands: "{{ repositories_plan.commands }}"
  when: repositories_plan.downloads | length > 0
  notify: changed

- name: Add the repositories of the driver, CUDA and NCCL
  railyard.gpu.ensure:
    components: "{{ repositories_plan.components }}"
    files: "{{ repositories_plan.files }}"
  when: (repositories_plan.components + repositories_plan.files) | length > 0
  notify: changed
