---
# Also on a busy node: this changes nothing now, and the next boot may come at any time.
- name: Add DOCA's repository, and fix the adapters' names across reboots
  railyard.gpu.ensure:
    downloads: "{{ rdma_plan.downloads }}"
    files: "{{ rdma_plan.first_files }}"
  when: rdma_plan.first_files | length > 0
