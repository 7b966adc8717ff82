---
rotate_key_controller: "{{ groups.slurm_controller | first }}"
rotate_key_unit: /etc/systemd/system/railyard-follow-key.service
rotate_key_file: {secret_content: "{{ rotate_key_begun.encoded_key }}", base64: true, owner: munge, group: munge, mode: "0400"}
rotate_key_is_member: "{{ rotate_key_id.content | default('') | b64decode | trim == rotate_key_begun.cluster_id }}"
