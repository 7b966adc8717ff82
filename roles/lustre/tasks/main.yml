---
- name: Keep the Lustre client
  railyard.gpu.ensure:
    only_when_idle: "{{ preflight_host.name }}"
    packages: "{{ preflight_host.storage.lustre.packages }}"
    # A new kernel would leave the client behind.
    holds: ["lustre-client-*", "linux-image-*", "linux-headers-*", "linux-modules-*"]
    files:
      - path: /etc/modprobe.d/railyard-lustre.conf
        content: "options lnet networks=\"{{ preflight_host.storage.lustre.networks }}\"\n"
      - path: /etc/systemd/system/railyard-lustre-tuning.service
        content: "{{ lookup('ansible.builtin.template', 'railyard-lustre-tuning.service.j2') }}"
    kernel_modules: [lustre]
  when: preflight_host.storage.lustre is not none
  register: lustre_installed
  notify: changed
