---
minor_changes:
  - >-
    ensure, slurm_idle - on a host without a scheduler, a change waits while a process uses a GPU or one of Railyard's
    mounts, and the message names that process. The new option ``disturbs`` says which of the two a change can disturb.
  - ensure - the new result ``pending_because`` says why changes are pending.
bugfixes:
  - ensure, slurm_idle - a damaged answer from Slurm about the node or the queue now counts as busy.
  - ensure - the failure of a change is reported even when the node's drain cannot be lifted afterwards.
  - health - an unexpected error while reading the kernel's log makes its checks unknown, and no longer stops the agent.
