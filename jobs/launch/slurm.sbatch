#!/usr/bin/env bash
# Run a sweep under Slurm, on one node or several. With specsweep's environment active:
#
#   sbatch [--nodes=4 --time=...] jobs/launch/slurm.sbatch JOB [key=value ...] [--out DIR]
#
# Shortly before the time limit it stops the sweep and requeues itself. See docs/launch.md.
#
#SBATCH --job-name=specsweep
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=16G
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

say() { echo "slurm.sbatch: $*" >&2; }
refuse() { say "$@"; exit 2; }

[[ -n ${SLURM_JOB_ID:-} && $# -gt 0 ]] || refuse "usage: sbatch slurm.sbatch JOB [key=value ...]"
command -v specsweep >/dev/null || refuse "activate specsweep's environment before sbatch"

# Ray would take the whole machine's cores and memory for its own.
nodes=$SLURM_JOB_NUM_NODES
cpus=${SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE}
megabytes=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * cpus))}
reserved=2048 # for the driver, Ray's own processes and its object store
if ((megabytes > 0)); then # --mem=0 grants all of the node's memory
    ((megabytes >= reserved + 512)) || refuse "needs --mem=$((reserved + 512))M or more"
    export RAY_OVERRIDE_RESOURCES="{\"memory\": $(((megabytes - reserved) * 1024 * 1024))}"
fi
# Slurm sets this if it grants GPUs. Without it, Ray would count those of other jobs.
export CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-}
unset RAY_ADDRESS # inherited from the login shell, it would lead out of the allocation

# One Ray node, until a signal comes. The arguments are its scratch folder, then `ray start`'s.
ray_node() {
    local scratch=$1 address pid=
    shift
    address=$(scontrol show node "$SLURMD_NODENAME" | grep -oP 'NodeAddr=\K\S+')
    # Not getent, which resolves nothing on a machine whose only network is loopback.
    address=$(python -c 'import socket, sys; print(socket.gethostbyname(sys.argv[1]))' "$address")
    # Debian and Ubuntu give a machine's own name this address, which no other node can reach.
    [[ $address != 127.0.1.1 ]] || address=$(hostname -I | awk '{print $1}')
    mkdir -p "$scratch" && chmod 700 "$scratch" || return
    # Unless its home holds this file, Ray asks cloud metadata addresses where it is running.
    echo '{}' >"$scratch/ray_bootstrap_config.yaml"
    trap 'kill "$pid" 2>/dev/null || true' USR1 TERM
    # Port 0 means any free one: other jobs may have a Ray on this machine too.
    PYTHONUSERBASE=${PYTHONUSERBASE:-~/.local} XDG_CACHE_HOME=${XDG_CACHE_HOME:-~/.cache} \
        HOME=$scratch ray start --block --node-ip-address="$address" \
        --object-store-memory=$((256 * 1024 * 1024)) --dashboard-agent-listen-port=0 \
        --min-worker-port=0 --max-worker-port=0 "$@" >/dev/null &
    pid=$!
    while kill -0 "$pid" 2>/dev/null; do wait "$pid" || true; done
    rm -rf "$scratch"
}

free_port() {
    python -c 'import socket; s = socket.socket(); s.bind(("", 0)); print(s.getsockname()[1])'
}

start_cluster() {
    local scratch head
    scratch=$(mktemp -d /tmp/ss.XXXXXXXX) # short, for the sake of Ray's socket paths
    # srun passes the environment on, so the token is on no command line.
    RAY_AUTH_TOKEN=$(RAY_AUTH_MODE=token ray get-auth-token --generate)
    export RAY_AUTH_MODE=token RAY_AUTH_TOKEN
    # `ray start` sends one usage report even when they are switched off.
    export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
    export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
    export RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S=1 # the default 30 s is all that Slurm allows

    ray_node "$scratch" --head --num-cpus="$cpus" --temp-dir="$scratch" --port=0 \
        --dashboard-host=127.0.0.1 --dashboard-port="$(free_port)" \
        --ray-client-server-port="$(free_port)" &
    head=$!
    started=("$head")
    until [[ -s $scratch/ray_current_cluster ]]; do
        [[ -z $signal ]] || return 0
        kill -0 "$head" 2>/dev/null || { say "Ray's head did not start"; exit 1; }
        sleep 1 || true
    done
    RAY_ADDRESS=$(<"$scratch/ray_current_cluster")

    # The sweep outlives the loss of any of these nodes.
    srun --nodes=$((nodes - 1)) --ntasks=$((nodes - 1)) --cpus-per-task="$cpus" \
        --exclude="$SLURMD_NODENAME" --export=ALL --no-kill --kill-on-bad-exit=0 --wait=0 \
        bash -c "$(declare -f ray_node); ray_node \"\$@\"" ray_node \
        "$scratch" --address="$RAY_ADDRESS" --num-cpus="$cpus" &
    started=("$!" "$head")
}

# By process id, because Ray's own stop command kills by name, and so your other jobs' nodes too.
# srun hands USR1 on to its tasks, whereas TERM would make it kill them before they tidy up.
stop_cluster() {
    local pid
    for pid in ${started[@]+"${started[@]}"}; do
        kill -USR1 "$pid" 2>/dev/null || true
        wait "$pid" || true
    done
    started=()
}

note() {
    signal=$1
    [[ -z $driver ]] || kill -TERM "$driver" 2>/dev/null || true
}

signal='' driver='' started=() status=143
trap 'note USR1' USR1
trap 'note TERM' TERM
trap stop_cluster EXIT

((nodes == 1)) || start_cluster
if [[ -z $signal ]]; then
    specsweep run --workers $((cpus * nodes)) ${RAY_ADDRESS:+--address "$RAY_ADDRESS"} "$@" &
    driver=$!
    [[ -z $signal ]] || note "$signal"
    # A trapped signal ends `wait` early, while the driver is still saving.
    while [[ $signal != TERM ]] && kill -0 "$driver" 2>/dev/null; do wait "$driver" || true; done
    # Slurm sends TERM to Ray's processes too, and a driver whose Ray is gone is slow to end.
    # Killing it loses no finished run, and leaves time to tidy up before Slurm kills everything.
    deadline=$((SECONDS + 10))
    while kill -0 "$driver" 2>/dev/null; do
        ((SECONDS < deadline)) || kill -KILL "$driver" 2>/dev/null || true
        sleep 0.2 || true
    done
    wait "$driver" && status=0 || status=$?
    [[ $signal != TERM || $status == 0 ]] || status=143
    driver=
fi
stop_cluster

# TERM is scancel or preemption, after which Slurm itself decides whether the job returns.
if [[ $signal == USR1 && $status == 143 ]]; then
    if ((${SLURM_RESTART_COUNT:-0} < ${SPECSWEEP_REQUEUES:-20})); then
        say "stopped before the time limit; requeueing"
        scontrol requeue "$SLURM_JOB_ID"
    else
        say "stopped before the time limit, with no requeues left; submit again to continue"
    fi
fi
exit "$status"
