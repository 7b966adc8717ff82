---
cuda_version: auto
cuda_origin: auto
