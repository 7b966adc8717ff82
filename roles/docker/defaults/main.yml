---
docker_enabled: false
