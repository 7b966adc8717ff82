---
# Needs the collection amazon.aws, and boto3.
plugin: amazon.aws.aws_ec2
regions: [us-east-1]
filters:
  tag:railyard_cluster: training
  instance-state-name: [running, stopped]
hostnames: [tag:Name]
compose:
  ansible_host: private_ip_address
