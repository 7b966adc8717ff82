---
# Slurm hands the new table to its own hosts. The others get it only from here.
- name: End the role where it has nothing to do
  ansible.builtin.meta: end_role
  when: not base_cluster_plan.rewrites_table

- name: Write the table of hosts again
  railyard.gpu.ensure:
    files: [{path: /etc/railyard/hosts, content: "{{ base_cluster_plan.hosts_table }}"}]
    commands:
      - run: [railyard-hosts]
        unless: [railyard-hosts, --check]
