---
- name: Keep Slurm's user and repository
  railyard.gpu.ensure:
    files:
      - {path: /etc/sysusers.d/railyard-slurm.conf, content: "{{ lookup('ansible.builtin.template', 'sysusers.j2') }}"}
      - path: /etc/apt/keyrings/railyard-slurm.asc
        state: "{{ 'file' if slurm_repository else 'absent' }}"
        content: "{{ slurm_repository.key | default('') }}"
      - path: /etc/apt/sources.list.d/railyard-slurm.sources
        state: "{{ 'file' if slurm_repository else 'absent' }}"
        content: "{{ lookup('ansible.builtin.template', 'slurm.sources.j2') if slurm_repository else '' }}"
    commands:
      - run: [systemd-sysusers, /etc/sysusers.d/railyard-slurm.conf]
        unless: [id, slurm]
  notify: changed

- name: Install Slurm
  railyard.gpu.ensure:
    packages: "{{ preflight_host.slurm_packages }}"
    files:
      - {path: /etc/slurm, state: directory}
      - {path: /usr/local/libexec/railyard/prolog, content: "{{ slurm_script_runner }}", mode: "0755"}
      - {path: /usr/local/libexec/railyard/epilog, content: "{{ slurm_script_runner }}", mode: "0755"}
      - {path: /usr/local/libexec/railyard/controller_prolog, content: "{{ slurm_script_runner }}", mode: "0755"}
      - {path: /usr/local/libexec/railyard/controller_epilog, content: "{{ slurm_script_runner }}", mode: "0755"}
  vars:
    slurm_script_runner: "{{ lookup('ansible.builtin.file', 'run-scripts.sh', rstrip=false) }}"
  notify: changed
