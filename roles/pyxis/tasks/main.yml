---
- name: Install your Pyxis package
  railyard.gpu.ensure:
    debs: "{{ enroot_plan.pyxis_debs }}"
  when: enroot_wanted and enroot_plan.pyxis_debs | length > 0
  notify: changed

- name: Turn Pyxis on
  railyard.gpu.pyxis:
    version: "{{ preflight_discovered.settings.pyxis_version }}"
    system: "{{ enroot_plan.system }}"
    runtime_path: "{{ enroot_plan.local }}/pyxis"
    debs: "{{ enroot_plan.pyxis_debs }}"
  when: enroot_wanted
  register: pyxis_enabled
  notify: changed

- name: Provide the builds that hosts lack
  ansible.builtin.include_tasks: provide.yml
  when: pyxis_enabled.lacks is defined
