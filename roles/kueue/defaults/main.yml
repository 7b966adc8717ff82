---
kueue_enabled: false
kueue_queues: []
kueue_version: 0.19.2
kueue_chart: oci://registry.k8s.io/kueue/charts/kueue
kueue_values: {}
