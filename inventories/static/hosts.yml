---
# Take the comment signs off and put in your own hosts. A host can be in several groups.
# A host's name here, up to the first dot, becomes its host name and its name in Slurm.
all:
  vars:
    # ansible_user: ubuntu  # any user with sudo
  children:
    # Required for Slurm. The first host runs slurmctld and the accounting database, and keeps the cluster's records.
    slurm_controller:
      hosts:
        # ctl: {ansible_host: 192.0.2.10}

    # Required.
    gpu_nodes:
      hosts:
        # gpu01: {ansible_host: 192.0.2.11}
        # gpu[02:16].example.com:

    # Optional: where users log in and submit jobs. Without it they use the controller.
    slurm_login:
      hosts:
        # login: {ansible_host: 192.0.2.9}

    # Optional: shares its /home with all other hosts.
    nfs_server:
      hosts:
        # ctl:

    # Optional: compute nodes without GPUs.
    cpu_nodes:
      hosts:

    # Optional: Kubernetes, beside Slurm or without it. Its control plane has one host or three.
    kubernetes_control_plane:
      hosts:
        # kube: {ansible_host: 192.0.2.8}

    # These run pods instead of Slurm's jobs. A GPU node stays in gpu_nodes too.
    kubernetes_nodes:
      hosts:
        # gpu[09:16].example.com:
