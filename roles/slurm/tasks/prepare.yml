---
- name: Install Slurm
  railyard.gpu.ensure:
    packages: "{{ slurm_plan.packages }}"
    files: "{{ slurm_own_files + query('railyard.gpu.program', slurm_plan.member_sync.programs) + slurm_plan.member_sync.files }}"
    services: "{{ slurm_plan.member_sync.services }}"
  vars:
    slurm_script_runner: "{{ lookup('ansible.builtin.file', 'run-scripts.sh', rstrip=false) }}"
    slurm_own_files:
      - {path: /etc/slurm, state: directory}
      - {path: /usr/local/libexec/railyard/prolog.d, state: directory}
      - {path: /usr/local/libexec/railyard/epilog.d, state: directory}
      - {path: /usr/local/libexec/railyard/prolog, content: "{{ slurm_script_runner }}", mode: "0755"}
      - {path: /usr/local/libexec/railyard/epilog, content: "{{ slurm_script_runner }}", mode: "0755"}
      - {path: /usr/local/libexec/railyard/controller_prolog, content: "{{ slurm_script_runner }}", mode: "0755"}
      - {path: /usr/local/libexec/railyard/controller_epilog, content: "{{ slurm_script_runner }}", mode: "0755"}
  notify: changed
