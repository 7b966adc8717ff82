#!/bin/sh
# One host of a cluster as an administrator builds it without Railyard: by_hand.sh ROLE, with HOSTS and MUNGE_KEY set.
set -eu
export DEBIAN_FRONTEND=noninteractive
case $1 in
    controller) packages="slurmctld slurmdbd slurm-client mariadb-server" ;;
    compute) packages="slurmd slurm-client" ;;
    login) packages=slurm-client ;;
esac
apt-get -qq update
# shellcheck disable=SC2086
apt-get -yqq --no-install-recommends install munge $packages

printf '127.0.0.1 localhost\n%s\n' "$HOSTS" >/etc/hosts
printf %s "$MUNGE_KEY" >/etc/munge/munge.key
systemctl restart munge
useradd --uid 3001 --no-create-home --shell /bin/bash researcher
install -d -o researcher /home/researcher
cp /etc/ssh/lab-root.pub /etc/ssh/lab-researcher.pub

cd /etc/slurm
cat >slurm.conf <<'END'
# Copied to every host by hand.
ClusterName=Legacy
SlurmctldHost=ctl
SlurmUser=slurm
SlurmctldPort=7002
StateSaveLocation=/srv/slurm-state
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldLogFile=/var/log/slurm/slurmctld.log
SlurmdParameters=config_overrides
selecttype=select/cons_tres   # in lower case
SelectTypeParameters=CR_Core
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
GresTypes=gpu
FirstJobId=5000
Prolog=/etc/slurm/prolog.sh
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=ctl
AccountingStorageTRES=gres/gpu
AccountingStorageEnforce=associations,limits
Include nodes.conf
PartitionName=DEFAULT MaxTime=12:00:00 State=UP
PartitionName=batch Nodes=gpu[01-02] Default=YES
PartitionName=Debug Nodes=gpu02 \
    MaxTime=30
END
cat >nodes.conf <<'END'
NodeName=DEFAULT Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=16000
NodeName=gpu[01-02] Gres=gpu:hopper:8 Feature=old Weight=7
END
echo 'Name=gpu Type=hopper File=/dev/nvidia[0-7]' >gres.conf
echo ConstrainDevices=yes >cgroup.conf
# shellcheck disable=SC2016
printf '#!/bin/sh\necho "$SLURM_JOB_ID" >>/var/log/own-prolog\n' >prolog.sh
chmod 755 prolog.sh

if [ "$1" = controller ]; then
    install -d -o slurm -g slurm /srv/slurm-state
    mariadb -e "CREATE DATABASE slurm_acct_db; GRANT ALL ON slurm_acct_db.* TO slurm@localhost IDENTIFIED BY 'old-s3cr3t'"
    install -m 600 -o slurm -g slurm /dev/stdin slurmdbd.conf <<'END'
DbdHost=ctl
SlurmUser=slurm
StorageType=accounting_storage/mysql
StorageUser=slurm
StoragePass=old-s3cr3t
PurgeEventAfter=24month
END
    systemctl restart slurmdbd
    until sacctmgr -i add cluster legacy; do sleep 1; done
    sacctmgr -i add qos short Priority=5 MaxWall=1:00:00 MaxSubmitJobsPerUser=50
    sacctmgr -i add account science Fairshare=3
    sacctmgr -i add account physics Parent=science QOS=normal,short GrpTRES=gres/gpu=16 || {
        # Slurm knows a resource only once slurmctld has registered it.
        systemctl restart slurmctld
        until sacctmgr -i add account physics Parent=science QOS=normal,short GrpTRES=gres/gpu=16; do sleep 1; done
    }
    sacctmgr -i add account guests Fairshare=parent
    sacctmgr -i add user researcher Account=physics MaxJobs=9
    systemctl restart slurmctld
elif [ "$1" = compute ]; then
    systemctl restart slurmd
fi
