---
- name: Install Slurm
  railyard.gpu.ensure:
    packages: "{{ slurm_plan.packages }}"
    files:
      - {path: /etc/slurm, state: directory}
      - {path: /usr/local/libexec/railyard/prolog.d, state: directory}
      - {path: /usr/local/libexec/railyard/epilog.d, state: directory}
      - {path: /usr/local/libexec/railyard/prolog, content: "{{ slurm_script_runner }}", mode: "0755"}
      - {path: /usr/local/libexec/railyard/epilog, content: "{{ slurm_script_runner }}", mode: "0755"}
      - {path: /usr/local/libexec/railyard/controller_prolog, content: "{{ slurm_script_runner }}", mode: "0755"}
      - {path: /usr/local/libexec/railyard/controller_epilog, content: "{{ slurm_script_runner }}", mode: "0755"}
  vars:
    slurm_script_runner: "{{ lookup('ansible.builtin.file', 'run-scripts.sh', rstrip=false) }}"
  notify: changed
