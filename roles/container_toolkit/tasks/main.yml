---
- name: Fetch what containers need
  railyard.gpu.ensure:
    downloads: "{{ preflight_host.containers.downloads }}"
    optional_downloads: "{{ preflight_host.containers.optional }}"
    files: "{{ preflight_host.containers.files }}"
  when: preflight_host.containers.downloads | length > 0
  register: container_toolkit_fetched
  notify: changed

- name: Install NVIDIA's container toolkit
  railyard.gpu.ensure:
    packages: "{{ preflight_host.containers.toolkit_packages }}"
  when: preflight_host.containers.toolkit_packages | length > 0 and container_toolkit_fetched.gave_up is undefined
  notify: changed

- name: Turn off what is no longer wanted of Enroot, Pyxis, Docker and TCPXO
  railyard.gpu.ensure:
    only_when_idle: "{{ preflight_host.name }}"
    files: "{{ preflight_host.containers.turned_off.files }}"
    commands: "{{ preflight_host.containers.turned_off.commands }}"
    services: "{{ preflight_host.containers.turned_off.services }}"
  when: preflight_host.containers.turned_off is not none
  register: containers_removed  # noqa: var-naming[no-role-prefix]
