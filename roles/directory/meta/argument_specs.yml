---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Let the users of LDAP, Active Directory or FreeIPA log in
    description: Configures SSSD on every host. Groups of the directory decide who may log in and who is an administrator.
    options:
      directory_enabled:
        type: bool
        default: false
        description: >-
          Whether the hosts take users, groups and SSH keys from a directory. When it becomes false, those users can no
          longer log in, and their files stay.
      directory_type:
        type: str
        default: "ldap"
        choices: [ldap, ad, ipa]
        description: SSSD's provider. For ad and ipa, each host must already have joined the domain.
      directory_domain:
        type: str
        default: "railyard"
        description: The name of the domain in SSSD. For ad and ipa, give that of the domain that the hosts have joined.
      directory_uris:
        type: list
        elements: str
        default: []
        description: The LDAP servers, in the order in which they are tried. An ldap:// address is used with StartTLS.
      directory_search_base:
        type: str
        description: The DN below which users and groups are looked for.
      directory_ca:
        type: str
        description: >-
          The PEM text of the authority that signed the LDAP servers' certificates. If unset, the system's authorities
          are trusted.
      directory_bind_dn:
        type: str
        description: The DN as which the hosts read the directory. If unset, they read it anonymously.
      directory_bind_password:
        type: str
        no_log: true
        description: The password of directory_bind_dn.
      directory_id_range:
        type: list
        elements: int
        default: []
        description: >-
          The lowest and the highest id of the directory's users and groups. Entries outside are ignored, and a local id
          inside stops the run.
      directory_login_groups:
        type: list
        elements: str
        default: []
        description: The groups whose members may log in, besides the administrators and the groups of slurm_accounts.
      directory_admin_groups:
        type: list
        elements: str
        default: []
        description: The groups whose members may log in to every host, and use sudo there without a password.
      directory_options:
        type: dict
        default: {}
        description: >-
          Further settings for the domain's section of sssd.conf, by key. A null value removes one of Railyard's
          settings.
