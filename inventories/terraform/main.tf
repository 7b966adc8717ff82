# This example needs no provider: it describes the machines in terraform.tfvars, which exist already.
# In your own project, keep the output and let it read your cloud's resources.

terraform {
  required_version = ">= 1.4"
}

variable "machines" {
  description = "The machines, by host name."
  type = map(object({
    address   = string
    roles     = list(string)
    gpu_model = optional(string)
    gpu_count = optional(number)
    placement = optional(list(string))
  }))
}

# Stands where aws_instance, google_compute_instance or the like would be.
resource "terraform_data" "machine" {
  for_each = var.machines
  input    = each.value
}

output "railyard" {
  description = "The cluster's hosts, for the inventory plugin railyard.gpu.terraform."
  value = {
    version = 1
    hosts = {
      for name, machine in terraform_data.machine : name => {
        id        = machine.id
        address   = machine.output.address
        roles     = machine.output.roles
        gpu_model = machine.output.gpu_model
        gpu_count = machine.output.gpu_count
        placement = machine.output.placement
      }
    }
  }
}
