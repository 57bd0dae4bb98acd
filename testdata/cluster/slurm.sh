#!/usr/bin/env bash
# Runs a command beside a Slurm of one node, in namespaces of their own. Usage: slurm.sh COMMAND...
# Needs root, and the Debian packages slurmctld, slurmd, slurm-client, libpmix-dev and iproute2.
set -euo pipefail
if [[ -z ${SLURM_STATE:-} ]]; then
    SLURM_STATE=$(mktemp -d)
    trap 'rm -rf "$SLURM_STATE"' EXIT
    # The daemons end with the namespace of processes, even one that outlives its signal.
    SLURM_STATE=$SLURM_STATE unshare --net --uts --pid --fork --mount-proc --kill-child "$0" "$@"
    exit
fi
hostname localhost
ip link set lo up
# Slurm resolves no name unless some address other than 127.0.0.1 is configured.
ip address add 127.0.0.2/8 dev lo
export SLURM_CONF=$SLURM_STATE/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
StateSaveLocation=$SLURM_STATE
SlurmdSpoolDir=$SLURM_STATE/spool
SlurmctldPidFile=$SLURM_STATE/controller.pid
SlurmdPidFile=$SLURM_STATE/node.pid
NodeName=localhost CPUs=4
PartitionName=all Nodes=ALL Default=YES
CONF
slurmctld -D >"$SLURM_STATE/controller.log" 2>&1 &
slurmd -D >"$SLURM_STATE/node.log" 2>&1 &
for _ in {1..60}; do
    [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]] && break
    sleep 0.5
done
"$@"
