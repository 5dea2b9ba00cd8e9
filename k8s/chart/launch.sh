#!/bin/bash
# launch [MPIRUN_ARGUMENT...] -- BENCHMARK [ARGUMENT...]
set -euo pipefail
hostfile=/etc/mpi/hostfile
mapfile -t hosts < <(sed 's/[: ].*//' $hostfile)
slots=$(sed -n '1s/.*[:=]//p' $hostfile)
ranks=$((${#hosts[@]} * slots))
nodes=1
[ "$OSU_PLACEMENT" != across-nodes ] || nodes=${#hosts[@]}

mpirun=(mpirun)
while [ "$1" != -- ]; do
    mpirun+=("$1")
    shift
done
if [ "$OSU_MPI" = openmpi ]; then
    # Open MPI 5 ignores the operator's hostfile variable. Bound, each pod's first rank takes core 0.
    [[ ${mpirun[*]} = *-bind-to* ]] || mpirun+=(--bind-to none)
    # Open MPI 4 crashes as it shortens a host name that has no digit in its first 56 characters.
    export OMPI_MCA_regx=${OMPI_MCA_regx:-naive}
    mpirun+=(--hostfile "$hostfile" -np "$ranks")
else
    # Ranks keep their own pod's environment: the launcher's hides the GPUs.
    mpirun+=(-genvnone -f "$hostfile" -ppn "$slots" -n "$ranks")
fi

# Only workers have OSU_WORKER, so this shows where mpirun puts the ranks.
wanted=$(for host in "${hosts[@]}"; do echo "$slots in ${host%%.*}"; done | sort)
# shellcheck disable=SC2016
found=$(timeout "$OSU_WAIT_TIMEOUT" "${mpirun[@]}" sh -c 'echo "${OSU_WORKER:-the launcher}"' |
    sort | uniq -c | sed -E 's/^ *([0-9]+)/\1 in/' | sort) || {
    echo "launch: mpirun could not start a process on every worker" >&2
    exit 1
}
if [ "$found" != "$wanted" ]; then
    echo "launch: ranks are misplaced: wanted ${wanted//$'\n'/, }; found ${found//$'\n'/, }" >&2
    exit 1
fi

osu=(osu "$2" --format "$OSU_FORMAT" --expect-nodes "$nodes" --timeout "$OSU_STALL_TIMEOUT")
osu+=(${OSU_RECORD:+--output "$OSU_RECORD"} "${@:3}")
[ "$OSU_PROFILE" = true ] || exec "${mpirun[@]}" "${osu[@]}"

"${mpirun[@]}" strace-profile run --out /tmp/profile -- "${osu[@]}"
for host in "${hosts[@]}"; do
    ssh -n "$host" tar -C /tmp -c profile | tar -C /tmp -x
done
strace-profile report /tmp/profile >&2
