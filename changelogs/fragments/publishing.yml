---
minor_changes:
  - Galaxy's importer accepts the collection, and each role has a README.
  - The action groups ``gcp``, ``maas``, ``tir`` and ``together`` let ``module_defaults`` give a provider's credentials once.
  - "``ansible-doc`` shows the roles' defaults, and says which modules are internal."
  - "``railyard run --check --diff`` shows each distinct change once with its hosts, leaves out Railyard's own code, and
    ends with what would change, restart or wait."
  - "``railyard run`` shows that a long task is still running, and on which hosts."
bugfixes:
  - "``railyard run`` shows modules' warnings and the errors of a loop's items, and counts the changes of tasks that have
    ``no_log``. It no longer counts changes that were only predicted."
  - "``railyard run --limit`` no longer prints a nameless line and ``no hosts matched``."
