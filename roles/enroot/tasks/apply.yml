---
- name: Copy your package files
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: "{{ item.path }}"
    mode: "0644"
  loop: "{{ enroot_plan.uploads | default([]) }}"
  diff: false

- name: Install Enroot
  railyard.gpu.ensure:
    debs: "{{ enroot_plan.debs }}"
    files:
      - {path: /etc/enroot/enroot.conf, content: "{{ enroot_plan.conf }}"}
      - {path: /etc/enroot/mounts.d/50-railyard.fstab, content: "{{ enroot_plan.mounts }}"}
      # Lets CUDA images start where there is no GPU.
      - path: /etc/enroot/environ.d/50-railyard.env
        state: "{{ 'absent' if enroot_plan.has_gpus else 'file' }}"
        content: "NVIDIA_VISIBLE_DEVICES=void\n"
      - path: /etc/enroot/shared/.credentials
        state: "{{ 'file' if enroot_plan.shares_credentials else 'absent' }}"
        secret_content: "{{ enroot_cluster_credentials | railyard.gpu.netrc(for_users=true) }}"
      - path: /etc/railyard/enroot.apparmor
        state: "{{ 'file' if enroot_plan.apparmor else 'ignored' }}"
        content: "{{ lookup('ansible.builtin.file', 'enroot.apparmor', rstrip=false) }}"
      - path: /etc/systemd/system/railyard-enroot.service
        content: "{{ lookup('ansible.builtin.template', 'railyard-enroot.service.j2') }}"
      - path: /usr/local/libexec/railyard/prolog.d/enroot
        content: "{{ lookup('ansible.builtin.template', 'prolog.sh.j2') }}"
        mode: "0755"
      - path: /usr/local/libexec/railyard/epilog.d/enroot
        content: "{{ lookup('ansible.builtin.template', 'epilog.sh.j2') }}"
        mode: "0755"
    commands:
      - run: [ln, -sf, /usr/share/enroot/hooks.d/50-slurm-pmi.sh, /etc/enroot/hooks.d/]
        unless: [test, -e, /etc/enroot/hooks.d/50-slurm-pmi.sh]
      - run: [ln, -sf, /usr/share/enroot/hooks.d/50-slurm-pytorch.sh, /etc/enroot/hooks.d/]
        unless: [test, -e, /etc/enroot/hooks.d/50-slurm-pytorch.sh]
      # Enroot's own package may have the profile. dpkg puts it aside as .dpkg-dist where it finds Railyard's.
      - run: [sh, -c, 'if [ -e "$0.dpkg-dist" ]; then mv "$0.dpkg-dist" "$0"; else install -D -m 644 "$1" "$0"; fi',
              /etc/apparmor.d/enroot, /etc/railyard/enroot.apparmor]
        unless: [sh, -c, '[ ! -e "$1" ] || { [ -e "$0" ] && ! { [ -e "$0.dpkg-dist" ] && cmp -s "$0" "$1"; }; }',
                 /etc/apparmor.d/enroot, /etc/railyard/enroot.apparmor]
      - run: [apparmor_parser, --replace, /etc/apparmor.d/enroot]
        unless:
          - sh
          - -c
          - >-
            ! grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns
            || grep -q enroot /sys/kernel/security/apparmor/profiles
    services:
      - {name: railyard-enroot, watch: [/etc/systemd/system/railyard-enroot.service]}
  when: enroot_can_start
  notify: changed

- name: Import the images
  railyard.gpu.enroot_images:
    directory: "{{ enroot_plan.image_dir }}"
    images: "{{ enroot_cluster_plan.images }}"
    netrc: "{{ enroot_cluster_credentials | railyard.gpu.netrc }}"
  environment: "{{ enroot_plan.proxy_environment | default({}) }}"
  vars:
    enroot_first_importer: "{{ enroot_cluster_plan.importers | select('in', ansible_play_batch) | first | default(none) }}"
  when: enroot_plan is not none and (enroot_plan.imports_its_own or inventory_hostname == enroot_first_importer)
