---
directory_enabled: false
directory_type: ldap
directory_domain: railyard
directory_uris: []
directory_search_base:
directory_ca:
directory_bind_dn:
directory_bind_password:
directory_id_range: []
directory_login_groups: []
directory_admin_groups: []
directory_options: {}
