---
- name: Read Slurm's configuration and accounts
  railyard.gpu.slurm_adoption: {step: read}
  register: adopt_read

- name: Write the inventory
  delegate_to: localhost
  vars:
    ansible_become: false
  block:
    - name: Make room for the inventory
      ansible.builtin.file: {path: "{{ adopt_inventory_path | dirname }}", state: directory, mode: u+rwx}

    - name: Save the inventory
      ansible.builtin.copy:
        content: "{{ adopt_read.cluster | railyard.gpu.adopted_inventory(groups, hostvars) }}"
        dest: "{{ adopt_inventory_path }}"
        mode: "0644"
        backup: true

- name: Summary
  ansible.builtin.debug:
    msg: "{{ adopt_heading + adopt_not_carried + adopt_additions + adopt_next }}"
  vars:
    adopt_heading: ["Nothing was changed on the cluster. Its inventory: {{ adopt_inventory_path }}"]
    adopt_not_carried: "{{ adopt_read.cluster.not_carried | map('regex_replace', '^', 'Not carried over: ') }}"
    adopt_additions: "{{ adopt_read.cluster.additions | map('regex_replace', '^', 'New: ') }}"
    adopt_next:
      - >-
        Read and complete the inventory. Then run: railyard run adopt -i {{ adopt_inventory_path | quote }}
        -e adopt_confirm={{ adopt_read.cluster.variables.railyard_cluster_name }}
