---
- name: Load the image archives, which the new version may need
  railyard.gpu.ensure:
    commands: "{{ kubernetes_plan.image_imports }}"
  when: kubernetes_plan is not none and kubernetes_plan.step is none

- name: Fetch the control plane's new programs
  railyard.gpu.ensure:
    downloads: "{{ kubernetes_plan.upgrade.downloads }}"
    commands: "{{ kubernetes_plan.upgrade.commands }}"
  when: kubernetes_plan is not none and kubernetes_plan.upgrade is not none
