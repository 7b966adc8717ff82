---
destroy_confirm: ""
destroy_volumes: false
destroy_reservations: false
