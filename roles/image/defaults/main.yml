---
railyard_image_gpu_model:  # noqa: var-naming[no-role-prefix]
railyard_image_nvswitch: true  # noqa: var-naming[no-role-prefix]
railyard_image_infiniband: true  # noqa: var-naming[no-role-prefix]
