---
# Set MAAS_URL and MAAS_API_KEY. This gives the deployed machines.
plugin: railyard.gpu.maas
cluster: training
# subnet: 10.1.0.0/16
