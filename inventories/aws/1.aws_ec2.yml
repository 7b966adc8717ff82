---
# Needs the collection amazon.aws, and boto3. Tag each instance railyard_cluster and railyard_role.
plugin: amazon.aws.aws_ec2
regions: [us-east-1]
filters:
  tag:railyard_cluster: training
  # A node that is down must stay listed, or it would seem to have left the cluster.
  instance-state-name: [pending, running, stopping, stopped]
# These become the nodes' names. Not tag:Name, which the instances of one launch share.
hostnames: [private-dns-name, instance-id]
compose:
  ansible_host: private_ip_address
