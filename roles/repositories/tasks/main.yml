---
- name: Fetch the repositories' keys
  railyard.gpu.ensure:
    downloads: "{{ preflight_host.repositories.downloads }}"
    commands: "{{ preflight_host.repositories.commands }}"
  when: preflight_host.repositories.downloads | length > 0
  notify: changed

- name: Keep the repositories
  railyard.gpu.ensure:
    components: "{{ preflight_host.repositories.components }}"
    files: "{{ preflight_host.repositories.files }}"
  when: (preflight_host.repositories.components + preflight_host.repositories.files) | length > 0
  notify: changed
