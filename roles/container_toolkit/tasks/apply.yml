---
- name: Fetch what containers need
  railyard.gpu.ensure:
    downloads: "{{ container_toolkit_plan.downloads }}"
    optional_downloads: "{{ container_toolkit_plan.optional }}"
    files: "{{ container_toolkit_plan.files }}"
  when: container_toolkit_plan.downloads | length > 0
  register: container_toolkit_fetched
  notify: changed

- name: Install NVIDIA's container toolkit
  railyard.gpu.ensure:
    packages: "{{ container_toolkit_plan.packages }}"
  when: container_toolkit_plan.packages | length > 0 and container_toolkit_fetched.gave_up is undefined
  notify: changed

- name: Turn off what is no longer wanted of Enroot, Pyxis, Docker and TCPXO
  railyard.gpu.ensure:
    only_when_idle: "{{ container_toolkit_plan.node_name }}"
    disturbs: [gpus]
    files: "{{ container_toolkit_plan.turned_off.files }}"
    commands: "{{ container_toolkit_plan.turned_off.commands }}"
    services: "{{ container_toolkit_plan.turned_off.services }}"
  when: container_toolkit_plan.turned_off is not none
  register: containers_removed  # noqa: var-naming[no-role-prefix]
