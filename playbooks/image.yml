---
- name: Prepare one host to be copied as the image of GPU nodes
  hosts: all
  gather_facts: false
  become: true
  tasks:
    # It takes each host's keys away, so it must never reach a whole inventory by mistake.
    - name: Refuse more than one host
      ansible.builtin.fail:
        msg: An image is made of one host, and this run has {{ ansible_play_hosts_all | length }}. Choose one with --limit.
      when: ansible_play_hosts_all | length > 1

    - name: Install the software, and remove the host's identity
      ansible.builtin.import_role: {name: railyard.gpu.image}
