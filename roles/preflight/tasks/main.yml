---
# Once in a play, however many roles need it.
- name: Discover and plan
  ansible.builtin.import_role:
    name: railyard.gpu.preflight
    tasks_from: check
    allow_duplicates: false
    rolespec_validate: false
  tags: [always]

- name: Plan again for a role that was given variables of its own
  ansible.builtin.include_tasks: {file: check.yml, apply: {tags: [always]}}
  when: lookup('railyard.gpu.variables_changed')
  tags: [always]

# Outside a cluster, no summary follows that could name such a host.
- name: Fail a host to which a role of this play cannot be applied
  ansible.builtin.fail:
    msg: "{{ preflight_refusals | unique | join('\n') }}"
  vars:
    preflight_roles: "{{ ansible_role_names | select('match', 'railyard.gpu.') | map('replace', 'railyard.gpu.', '') }}"
    preflight_refusals: >-
      {{ preflight_plan.refusals.get(inventory_hostname, {}) | dict2items | selectattr('key', 'in', preflight_roles)
         | map(attribute='value') }}
  when: preflight_refusals | length > 0
  tags: [always]
