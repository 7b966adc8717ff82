---
- name: Install railyard-job and railyard-usage, and run the recorder and the ledger
  railyard.gpu.ensure:
    files: "{{ explain_files + explain_hooks + explain_plan.removed }}"
    services: "{{ explain_plan.services | map('combine', {'watch': explain_watched}) }}"
  vars:
    explain_files: "{{ query('railyard.gpu.program', explain_plan.programs) + explain_plan.settings + explain_units }}"
    explain_units: "{{ explain_plan.units | map('combine', {'content': lookup('ansible.builtin.file', 'unit.service', rstrip=false)}) }}"
    explain_hooks: "{{ explain_plan.hooks | map('combine', {'content': lookup('ansible.builtin.file', 'hook.sh', rstrip=false)}) }}"
    explain_watched: "{{ explain_files | map(attribute='path') + ['/etc/railyard/health.json'] }}"
  when: explain_plan is not none
