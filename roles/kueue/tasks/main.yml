---
- name: Fetch Helm
  railyard.gpu.ensure:
    downloads: "{{ kueue_cluster_plan.helm.downloads }}"
    commands: "{{ kueue_cluster_plan.helm.commands }}"
  run_once: true
  delegate_to: "{{ preflight_controller }}"
  when: kueue_cluster_plan.helm.downloads | length > 0

- name: Install or remove Kueue and its queues
  railyard.gpu.kubernetes_addon:
    name: kueue
    helm: "{{ kueue_cluster_plan.helm }}"
    charts: "{{ kueue_cluster_plan.charts }}"
    unwanted_charts: "{{ kueue_cluster_plan.unwanted_charts }}"
    objects: "{{ kueue_cluster_plan.objects }}"
  run_once: true
  delegate_to: "{{ preflight_controller }}"
