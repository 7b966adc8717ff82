---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Install the CUDA toolkit
    description: Installs a CUDA toolkit that fits the driver on each GPU node, and puts nvcc on users' PATH.
    options:
      cuda_version:
        type: raw
        default: "auto"
        description: >-
          The CUDA toolkit to install, as a release in quotes such as "13.0", or none for no toolkit. With auto,
          Railyard installs the newest release made for the driver, and no toolkit if the driver came with the host's
          image.
      cuda_origin:
        type: str
        default: "auto"
        choices: [auto, nvidia, distribution]
        description: >-
          Whether CUDA, NCCL and DCGM come from NVIDIA's repository or from the distribution's archive, which has no
          DCGM. With auto, they come from NVIDIA, unless the driver is Debian's own, or came with the host's image and
          cuda_version names no release.
