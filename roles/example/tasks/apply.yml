---
- name: Install the example job
  railyard.gpu.ensure:
    files:
      - path: "{{ example_plan.directory }}/train.py"
        content: "{{ lookup('ansible.builtin.file', 'train.py', rstrip=false) }}"
      - path: "{{ example_plan.directory }}/train.sbatch"
        content: "{{ lookup('ansible.builtin.file', 'train.sbatch', rstrip=false) }}"
      - path: "{{ example_plan.directory }}/train-kubernetes.yml"
        content: "{{ lookup('ansible.builtin.file', 'train-kubernetes.yml', rstrip=false) }}"
  when: example_plan is not none
