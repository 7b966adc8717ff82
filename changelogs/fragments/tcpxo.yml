---
bugfixes:
  - tcpxo - build Google's kernel module on Linux 6.13 and later, and start slurmd only when all nine interfaces have an address.
  - tcpxo - use the instance's identity when Google's registry refuses an anonymous pull.
  - The example job and the acceptance test use GPUDirect-TCPXO where a node has it, and Enroot's containers get its files.
