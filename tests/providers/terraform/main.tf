# OpenTofu 1.11.5 printed outputs.json for this file, with `tofu output -json`. The scenario terraform repeats that.
# failure.txt is its error output after the line `locals { password = "s3cr3t-of-terraform" oops }` was added.

resource "terraform_data" "gpu" {
  count = 2
  input = { name = "gpu0${count.index + 1}", address = "192.0.2.${count.index + 11}" }
}

output "railyard" {
  value = {
    version   = 1
    variables = { motd = "{{ 6 * 7 }}", site = "shared", unset = null }
    hosts = merge(
      { ctl = { address = "ctl.example.org", roles = toset(["controller", "login"]), user = "admin", port = 2222 } },
      # A map of text, in which the number and the boolean become text too.
      { cheap = tomap({ address = "2001:db8::1", roles = "GPU", gpu_count = 4, spot = true }) },
      { for index, vm in terraform_data.gpu : vm.output.name => {
        id        = "i-${index}"
        address   = vm.output.address
        roles     = ["gpu"]
        gpu_model = "H100"
        gpu_count = 8
        placement = ["leaf ${index}", "spine"]
        spot      = null
        groups    = ["hall_a"]
        variables = { site = "own" }
      } },
    )
  }
}

output "password" {
  value     = "s3cr3t-of-terraform"
  sensitive = true
}

output "whole_resource" {
  value     = { address = terraform_data.gpu[0].output.address, keys = ["s3cr3t-in-an-object"] }
  sensitive = true
}

output "marked" {
  value     = { version = 1, hosts = { ctl = { address = "s3cr3t.example.org", roles = ["controller"] } } }
  sensitive = true
}

output "unmarked" {
  value = {
    version = 1
    hosts = {
      ctl = {
        address   = "192.0.2.10"
        roles     = ["controller"]
        variables = { url = "https://admin:${nonsensitive(sensitive("s3cr3t-of-terraform"))}@example.org" }
      }
    }
  }
}
