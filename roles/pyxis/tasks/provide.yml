---
- name: Choose one host for each build
  ansible.builtin.set_fact:
    pyxis_builders: "{{ hostvars | railyard.gpu.first_by(ansible_play_batch, 'pyxis_enabled', 'lacks') }}"
  run_once: true

- name: Look for the builds on the controller
  railyard.gpu.builds:
    names: "{{ pyxis_builders | list }}"
  run_once: true
  delegate_to: "{{ preflight_controller }}"
  register: pyxis_stored

- name: Build Pyxis once
  when: pyxis_builders[pyxis_enabled.lacks] == inventory_hostname and pyxis_enabled.lacks not in pyxis_stored.builds
  block:
    - name: Fetch Pyxis's source and a compiler
      railyard.gpu.ensure:
        downloads: ["{{ pyxis_plan.source }}"]
        packages: [gcc, libc6-dev, make, "{{ pyxis_enabled.headers }}"]

    - name: Compile Pyxis
      railyard.gpu.pyxis_build:
        archive: "{{ pyxis_plan.source.path }}"
      register: pyxis_built

    - name: Store the build on the controller
      railyard.gpu.builds:
        save: "{{ {pyxis_enabled.lacks: pyxis_built.plugin} }}"
      delegate_to: "{{ preflight_controller }}"

- name: Fetch the builds from the controller
  railyard.gpu.builds:
    names: "{{ pyxis_builders | list }}"
  run_once: true
  delegate_to: "{{ preflight_controller }}"
  register: pyxis_stored

- name: Install Pyxis and turn it on
  railyard.gpu.pyxis:
    version: "{{ pyxis_plan.version }}"
    system: "{{ pyxis_plan.system }}"
    runtime_path: "{{ pyxis_plan.runtime_path }}"
    builds: "{{ pyxis_stored.builds }}"
  notify: changed
