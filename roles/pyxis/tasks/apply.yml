---
- name: Install your Pyxis package
  railyard.gpu.ensure:
    debs: "{{ pyxis_plan.debs }}"
  when: pyxis_plan.debs | default([]) | length > 0 and pyxis_can_start
  notify: changed

- name: Turn Pyxis on
  railyard.gpu.pyxis:
    version: "{{ pyxis_plan.version }}"
    system: "{{ pyxis_plan.system }}"
    runtime_path: "{{ pyxis_plan.runtime_path }}"
    debs: "{{ pyxis_plan.debs }}"
  when: pyxis_can_start and not pyxis_plan.is_in_force
  register: pyxis_enabled
  notify: changed

- name: Provide the builds that hosts lack
  ansible.builtin.include_tasks: provide.yml
  when: pyxis_enabled.lacks is defined
