---
argument_specs:
  main:
    short_description: The CUDA toolkit, with nvcc on users' PATH.
    options:
      cuda_version:
        type: raw
        description: >-
          A release such as "13.0", or none. With auto, the newest that is made for the driver, and none beside an
          adopted driver.
      cuda_origin:
        type: str
        choices: [auto, nvidia, distribution]
        description: Where CUDA, NCCL and DCGM come from.
