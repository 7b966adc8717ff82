# Take the comment signs off and put in your own machines.
# The roles are controller, gpu, login, cpu, nfs and monitoring.
machines = {
  # ctl   = { address = "192.0.2.10", roles = ["controller", "login"] }
  # gpu01 = { address = "192.0.2.11", roles = ["gpu"], gpu_model = "h100", gpu_count = 8, placement = ["rack1"] }
}
