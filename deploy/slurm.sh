#!/usr/bin/env bash
#SBATCH --job-name=obn
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=1G
#SBATCH --time=08:00:00
#SBATCH --no-kill
#SBATCH --requeue
#
# Runs one obn command on a Ray cluster made of the job's nodes. With obn's environment active:
#     sbatch deploy/slurm.sh learn survey.sav --bootstrap 10000 --out result
#     sbatch --nodes=16 deploy/slurm.sh batch night.toml
# After the time limit, the same command continues from the finished replicates.
set -euo pipefail

# Other users share these machines, and whoever can reach Ray can run code as you.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

# Each job has its own port, above the range that Ray's workers use.
port=$((20000 + SLURM_JOB_ID % 10000))
address=$SLURMD_NODENAME:$port
# Ray would size itself by the whole machine, not by the job's share of it.
node=(--num-cpus="$SLURM_CPUS_PER_TASK" --object-store-memory=1000000000)
scratch=$(mktemp -d /tmp/obn-XXXXXX)
trap 'rm -rf "$scratch"' EXIT

# Without this file in its home, Ray's head asks the clouds' metadata services where it runs.
echo '{}' >"$scratch/ray_bootstrap_config.yaml"
PYTHONUSERBASE=$(python -c 'import site; print(site.getuserbase())')
export PYTHONUSERBASE XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}
# Ray opens its temporary folder to every user, so that lies inside the private one.
HOME=$scratch ray start --head --port="$port" --temp-dir="$scratch/ray" --include-dashboard=false "${node[@]}" >&2

others=$((SLURM_JOB_NUM_NODES - 1))
if ((others > 0)); then
    (
        umask 077
        exec srun --nodes="$others" --ntasks="$others" --cpus-per-task="$SLURM_CPUS_PER_TASK" \
            --exclude="$SLURMD_NODENAME" --no-kill --kill-on-bad-exit=0 --wait=0 \
            ray start --address="$address" "${node[@]}" --block >&2
    ) &
fi

# Nodes get work as they join. Slurm ends Ray's processes with the job.
obn "$@" --address "$address"
