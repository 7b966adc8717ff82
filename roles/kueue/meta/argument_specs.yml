---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Queue Kubernetes's jobs with Kueue
    description: The role kubernetes applies it.
    options:
      kueue_enabled:
        type: bool
        default: false
        description: Whether Kueue runs. When it becomes false, Kueue and its queues are removed.
      kueue_queues:
        type: list
        elements: dict
        default: []
        description: The queues. Without any, the namespace default gets the queue default, with every GPU.
        options:
          name:
            type: str
            required: true
            description: The name that a job gives in its label kueue.x-k8s.io/queue-name.
          namespaces:
            type: list
            elements: str
            default: [default]
            description: The namespaces whose jobs may use it. They must be in kubernetes_namespaces.
          gpus:
            type: int
            required: true
            description: The GPUs that it is sure to get. While it needs fewer, other queues may borrow them.
          max_gpus:
            type: int
            description: The most GPUs that it may have, with those that it borrows. By default there is no limit.
      kueue_version:
        type: str
        default: "0.19.2"
        description: The version of Kueue's chart.
      kueue_chart:
        type: str
        default: "oci://registry.k8s.io/kueue/charts/kueue"
        description: The address of Kueue's chart or of a mirror, or its path on the first controller.
      kueue_values:
        type: dict
        default: {}
        description: Values for Kueue's chart.
