---
- name: Prepare for the Lustre client
  ansible.builtin.import_tasks: sources.yml

- name: Install the Lustre client
  railyard.gpu.ensure:
    only_when_idle: "{{ lustre_plan.node_name }}"
    disturbs: [mounts]
    packages: "{{ lustre_plan.packages }}"
    # A new kernel would leave the client behind.
    holds: ["lustre-client-*", "linux-image-*", "linux-headers-*", "linux-modules-*"]
    files:
      - path: /etc/modprobe.d/railyard-lustre.conf
        content: "options lnet networks=\"{{ lustre_plan.networks }}\"\n"
      - path: /etc/systemd/system/railyard-lustre-tuning.service
        content: "{{ lookup('ansible.builtin.template', 'railyard-lustre-tuning.service.j2') }}"
    kernel_modules: [lustre]
  when: lustre_plan is not none
  register: lustre_installed
  notify: changed
