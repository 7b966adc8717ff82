---
report_host: "{{ (groups.slurm_controller | default([]) + groups.slurm_login | default([]) + ansible_play_hosts) | first }}"
report_saved_as: "{{ lookup('railyard.gpu.setting', 'report_dir') | expanduser | realpath }}/report-{{ report_result.stamp }}"
