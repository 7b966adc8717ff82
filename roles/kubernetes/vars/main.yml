---
kubernetes_plan: "{{ preflight_plan.host_plans[inventory_hostname].kubernetes }}"
kubernetes_cluster_plan: "{{ preflight_plan.cluster_plans.kubernetes }}"
# A host whose kubelet could not be installed yet does not join.
kubernetes_step: "{{ kubernetes_plan.step if kubernetes_plan is not none and kubernetes_configured.pending is undefined else none }}"
