---
# Run `gcloud auth login` first.
plugin: railyard.gpu.gcp
project: your-project
cluster: training
