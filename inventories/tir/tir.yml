---
# Set E2E_TIR_API_KEY, E2E_TIR_ACCESS_TOKEN, E2E_TIR_PROJECT_ID and E2E_TIR_LOCATION.
plugin: railyard.gpu.tir
cluster: training
