---
users_enabled: true
users_list: []
users_groups: []
