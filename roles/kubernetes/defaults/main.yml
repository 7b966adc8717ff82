---
kubernetes_version: 1.36.4
kubernetes_network: flannel
kubernetes_pod_network: 10.244.0.0/14
kubernetes_service_network: 10.96.0.0/16
kubernetes_kubeconfig: ~/.kube/config
kubernetes_namespaces: [default]
kubernetes_gpu_plugin: true
kubernetes_rdma_plugin: true
kubernetes_storage_class: true
kubernetes_storage_mount:
kubernetes_labels: {}
kubernetes_kubeadm_config: {}
kubernetes_proxy_config: {}
kubernetes_kubelet_config: {}
kubernetes_containerd_version: 2.3.4
kubernetes_containerd_config: {}
kubernetes_url: https://dl.k8s.io/release
kubernetes_containerd_url: https://github.com/containerd/containerd/releases/download
kubernetes_helm_url: https://get.helm.sh
kubernetes_sha256: {}
kubernetes_images: {}
kubernetes_registry_mirrors: {}
kubernetes_image_archives: []
