---
# In a file of its own, because a skipped task would replace the first discovery's result.
- name: Discover again  # noqa: var-naming[no-role-prefix]
  railyard.gpu.discover:
  register: preflight_discovered
