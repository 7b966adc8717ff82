---
- name: Install the example
  railyard.gpu.ensure:
    files:
      - path: /usr/local/share/railyard/example/train.py
        content: "{{ lookup('ansible.builtin.file', 'train.py', rstrip=false) }}"
      - path: /usr/local/share/railyard/example/train.sbatch
        content: "{{ lookup('ansible.builtin.file', 'train.sbatch', rstrip=false) }}"
  when: preflight_host.has_users
