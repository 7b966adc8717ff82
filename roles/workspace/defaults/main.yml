---
workspace_enabled: true
workspace_ssh: true
workspace_site_modules:
workspace_message:
