---
- name: Add Slurm's user and repository
  railyard.gpu.ensure:
    files:
      - {path: /etc/sysusers.d/railyard-slurm.conf, content: "{{ lookup('ansible.builtin.template', 'sysusers.j2') }}"}
      - path: /etc/apt/keyrings/railyard-slurm.asc
        state: "{{ 'file' if slurm_plan.repository else 'absent' }}"
        content: "{{ slurm_plan.repository.key | default('') }}"
      - path: /etc/apt/sources.list.d/railyard-slurm.sources
        state: "{{ 'file' if slurm_plan.repository else 'absent' }}"
        content: "{{ lookup('ansible.builtin.template', 'slurm.sources.j2') if slurm_plan.repository else '' }}"
    commands:
      - run: [systemd-sysusers, /etc/sysusers.d/railyard-slurm.conf]
        unless: [id, slurm]
