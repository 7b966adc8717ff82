---
- name: End the role where it has nothing to do
  ansible.builtin.meta: end_role
  when: extras_plan is none

- name: Note which of them Railyard installs
  railyard.gpu.ensure:
    files: "{{ extras_plan.marks }}"

- name: Install Apptainer, perf and GDRCopy
  railyard.gpu.ensure:
    downloads: "{{ extras_plan.downloads }}"
    debs: "{{ extras_plan.downloads | map(attribute='path') }}"
    packages: "{{ extras_plan.packages }}"
    files: "{{ extras_plan.files }}"
    kernel_modules: "{{ extras_plan.kernel_modules }}"
    commands: "{{ extras_plan.commands }}"

- name: Remove those that are no longer wanted
  railyard.gpu.ensure:
    only_when_idle: "{{ extras_plan.removal.node_name or omit }}"
    commands: "{{ extras_plan.removal.commands }}"
  when: extras_plan.removal is not none
  register: extras_removed
