"""The command line of the Ansible collection railyard.gpu."""
