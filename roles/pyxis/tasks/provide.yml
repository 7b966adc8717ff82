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
  vars:
    pyxis_archive: /var/cache/railyard/pyxis-{{ preflight_discovered.settings.pyxis_version }}.tar.gz
  block:
    - name: Fetch its source and a compiler
      railyard.gpu.ensure:
        downloads:
          - url: "{{ preflight_discovered.settings.pyxis_url }}/v{{ preflight_discovered.settings.pyxis_version }}.tar.gz"
            path: "{{ pyxis_archive }}"
            sha256: "{{ pyxis_sha256 }}"
        packages: [gcc, libc6-dev, make, "{{ pyxis_enabled.headers }}"]

    - name: Compile it
      railyard.gpu.pyxis_build:
        archive: "{{ pyxis_archive }}"
      register: pyxis_built

    - name: Keep it on the controller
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
    version: "{{ preflight_discovered.settings.pyxis_version }}"
    system: "{{ enroot_plan.system }}"
    runtime_path: "{{ enroot_plan.local }}/pyxis"
    builds: "{{ pyxis_stored.builds }}"
  notify: changed
