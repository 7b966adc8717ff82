---
# Read after the file before it. It adds Railyard's groups from the tag railyard_role, and the GPUs.
plugin: railyard.gpu.cloud_facts
