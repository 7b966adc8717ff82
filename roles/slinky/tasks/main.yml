---
- name: Fetch Helm
  railyard.gpu.ensure:
    downloads: "{{ slinky_cluster_plan.helm.downloads }}"
    commands: "{{ slinky_cluster_plan.helm.commands }}"
  run_once: true
  delegate_to: "{{ preflight_controller }}"
  when: slinky_cluster_plan.helm.downloads | length > 0

- name: Install or remove Slinky and its Slurm cluster
  railyard.gpu.kubernetes_addon:
    name: slinky
    helm: "{{ slinky_cluster_plan.helm }}"
    charts: "{{ slinky_cluster_plan.charts }}"
    unwanted_charts: "{{ slinky_cluster_plan.unwanted_charts }}"
    objects: "{{ slinky_cluster_plan.objects + (slinky_scripts | railyard.gpu.script_maps if slinky_cluster_plan.is_enabled else []) }}"
    namespace: "{{ slinky_cluster_plan.namespace }}"
    random_secrets: "{{ slinky_cluster_plan.random_secrets }}"
    sssd_conf: "{{ slinky_cluster_plan.sssd_conf }}{{ slinky_password_line if slinky_cluster_plan.has_password else '' }}"
  vars:
    slinky_scripts: "{{ lookup('railyard.gpu.scripts', 'prolog', 'epilog', 'controller_prolog', 'controller_epilog', slurm_gid=0) }}"
    slinky_password_line: "ldap_default_authtok = {{ lookup('railyard.gpu.setting', 'directory_bind_password') }}\n"
  run_once: true
  delegate_to: "{{ preflight_controller }}"
