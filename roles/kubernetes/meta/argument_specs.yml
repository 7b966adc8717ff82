---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Build Kubernetes with kubeadm and containerd, for pods that use GPUs
    description: These variables are read only while the group kubernetes_control_plane has a host.
    options:
      kubernetes_version:
        type: str
        default: "1.36.4"
        description: >-
          The version of Kubernetes, 1.33 or later. A cluster that exists moves to it only through the playbook upgrade,
          one minor at a time.
      kubernetes_network:
        type: str
        default: "flannel"
        choices: [flannel, routed, none]
        description: >-
          The pod network. flannel works across routers. routed needs no image, but all nodes must be on one link.
          With none, you install a network add-on yourself. It cannot change later.
      kubernetes_pod_network:
        type: str
        default: "10.244.0.0/14"
        description: The addresses of pods. Each host takes a /24 of it. It cannot change later.
      kubernetes_service_network:
        type: str
        default: "10.96.0.0/16"
        description: The addresses of services. It cannot change later.
      kubernetes_kubeconfig:
        type: str
        default: "~/.kube/config"
        description: >-
          The file on the control machine to which the context railyard-NAME is added, for an administrator of the
          cluster NAME. With an empty string, none is written.
      kubernetes_namespaces:
        type: list
        elements: str
        default: ["default"]
        description: >-
          The namespaces that Railyard creates. Each gets a claim for each shared mount. One that is taken out of the
          list loses those claims, and keeps everything else.
      kubernetes_gpu_plugin:
        type: bool
        default: true
        description: Whether NVIDIA's device plugin offers the GPUs to pods, as nvidia.com/gpu.
      kubernetes_rdma_plugin:
        type: bool
        default: true
        description: Whether the RDMA shared device plugin offers a node's Mellanox adapters to pods, as rdma/fabric.
      kubernetes_storage_class:
        type: bool
        default: true
        description: Whether there is a default storage class, which gives each claim a directory on a shared mount.
      kubernetes_storage_mount:
        type: str
        description: >-
          The path of the shared mount that the default storage class uses. By default it is the first writable one by
          name, and /home only if there is no other.
      kubernetes_labels:
        type: dict
        default: {}
        description: More labels for this host's node. Write each value as text.
      kubernetes_kubeadm_config:
        type: dict
        default: {}
        description: More of kubeadm's ClusterConfiguration. It is read only when the control plane is created.
      kubernetes_proxy_config:
        type: dict
        default: {}
        description: More of the KubeProxyConfiguration. It is read only when the control plane is created.
      kubernetes_kubelet_config:
        type: dict
        default: {}
        description: More of this host's KubeletConfiguration. A change waits until the node is idle.
      kubernetes_containerd_version:
        type: str
        default: "2.3.4"
        description: The version of containerd, 2.1 or later. A change waits until the node is idle.
      kubernetes_containerd_config:
        type: dict
        default: {}
        description: More of containerd's configuration, in its version 3. A change waits until the node is idle.
      kubernetes_url:
        type: str
        default: "https://dl.k8s.io/release"
        description: Where kubeadm, kubelet and kubectl come from, or a mirror with the same layout.
      kubernetes_containerd_url:
        type: str
        default: "https://github.com/containerd/containerd/releases/download"
        description: Where containerd's releases come from, or a mirror with the same layout.
      kubernetes_helm_url:
        type: str
        default: "https://get.helm.sh"
        description: Where Helm's releases come from, or a mirror. Only Kueue and Slinky need Helm.
      kubernetes_sha256:
        type: dict
        default: {}
        description: >-
          The SHA-256 checksum of each download, by the name that preflight's warning gives. Railyard knows those of the
          default containerd and of Helm.
      kubernetes_images:
        type: dict
        default: {}
        description: >-
          Images to use in place of the pinned ones. The keys are flannel, flannel_cni, gpu_plugin, rdma_plugin,
          slurmctld, slurmrestd, slurmd, slurm_login and slurm_helper.
      kubernetes_registry_mirrors:
        type: dict
        default: {}
        description: The address of a mirror for each registry, such as registry.k8s.io. It serves all pods.
      kubernetes_image_archives:
        type: list
        elements: str
        default: []
        description: >-
          Paths on this host of image archives, as `docker save` writes them. Their images are loaded and kept, for a
          site that has no registry.
