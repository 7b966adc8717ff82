---
major_changes:
  - MAAS machines get their bonds, VLANs, MTU, fixed addresses, system disks, RAID 1, kernel arguments, BMC parameters and
    hardware tests from ``provision_maas``, with overrides in ``by_role`` and ``by_machine``. A deployed machine that
    differs is reported as needing a redeploy.
minor_changes:
  - Before it sends anything to MAAS, ``provision`` checks the key's rights, its SSH keys, images, subnets and free
    addresses. An account without an SSH key is refused unless ``user_data`` is set.
  - "``maas_machines`` has the options ``secure_erase`` and ``owners``, and ``maas_tag`` can set kernel arguments."
  - With ``cluster`` set, the MAAS inventory keeps machines that are broken, in rescue mode or under test. They are in the
    group ``maas_out_of_service``, and a warning names them.
bugfixes:
  - A MAAS machine whose commissioning, hardware test or BMC failed is named with MAAS's reason, and tried again by the
    next run. It was taken for another user's. A corrected BMC address or password now reaches MAAS.
  - A MAAS machine stays in its cluster when it is marked broken or when its release fails. Once it is marked fixed,
    ``provision`` switches it on, or deploys it again if it is a compute node that MAAS cannot otherwise bring back.
  - "``destroy`` waits until MAAS has released each machine, fails with the names of those that it has not, and leaves
    another user's cluster of the same name alone."
  - A row without a MAC no longer makes a second MAAS record for a BMC that MAAS knows.
  - "``maas_power`` refuses to switch on an Allocated machine, which deployed it, and refuses ``soft`` where MAAS would cut
    the power. Redfish machines need ``soft: false``."
  - Errors from MAAS explain an empty 403, and a refused step is no longer listed as a change.
