---
# Set TOGETHER_API_KEY. This can be read once the cluster is ready.
plugin: railyard.gpu.together
cluster: training
user: your-login
