---
# Reads the output `railyard` with tofu, or else with terraform. Apply first.
plugin: railyard.gpu.terraform
# The folder of the .tf files, as a path from this file.
project_dir: .
# program: terraform
# workspace: production
