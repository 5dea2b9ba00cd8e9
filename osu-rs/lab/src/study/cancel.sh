# shellcheck shell=sh
# cancel GROUP FOLDER NAME: cancels the batch jobs of the launch with this process group and these
# logs, and waits until they are gone. Ending a launcher leaves its job, above all a queued one.
cancel() {
    # A process that has ended stays listed until its parent, which waits for us, has seen that.
    has() {
        for process in $(pgrep -g "$1" "$2" "$3" 2>/dev/null); do
            ps -o stat= -o pid= -p "$process" | awk '$1 !~ /^Z/ { print $2 }'
        done | grep .
    }
    in_time() { [ $((tries += 1)) -le 100 ] && sleep 0.3; }

    # `flux run` submits the job and becomes `flux job attach`, which cancels at a second SIGINT.
    tries=0
    while attached=$(has "$1" -x flux-job) || has "$1" -f 'flux-(run|alloc)\.py' >/dev/null; do
        in_time || { echo "its Flux job did not end; see flux jobs" && return 1; }
        # shellcheck disable=SC2086 # one word for each process
        [ -z "$attached" ] || kill -INT $attached 2>/dev/null
    done

    # A job has the name that the study put in the environment, unless its launcher gave another.
    # A number in the log is this cluster's only if Slurm's own command runs here.
    if has "$1" -x 'srun|salloc|sbatch' >/dev/null; then
        numbers=$(cat "$2"/*.log | sed -nE 's/^(Submitted batch job|srun: job|salloc: [A-Za-z]+ job allocation) ([0-9]+).*/\2/p')
    elif command -v scancel >/dev/null && grep -qs '^Submitted batch job' "$2"/*.log; then
        numbers=''
    else
        return 0
    fi
    tries=0
    while :; do
        jobs=$(squeue --noheader --user "$(id -un)" --format '%A %j' 2>&1) ||
            { echo "squeue cannot tell whether its Slurm job is left: $jobs" && return 1; }
        left=$(echo "$jobs" | NUMBERS=$numbers awk -v name="$3" '
            BEGIN { split(ENVIRON["NUMBERS"], list); for (i in list) ours[list[i]] }
            $2 == name || $1 in ours { print $1 }' | xargs)
        # These give back a job that has neither, but only if they are not killed first.
        holders=$(has "$1" -x 'srun|salloc')
        [ -n "$left$holders" ] || return 0
        # shellcheck disable=SC2086 # one word for each job or process
        if [ -n "$left" ]; then scancel --quiet $left; else kill -TERM $holders 2>/dev/null; fi
        in_time || { echo "its Slurm job did not end; see squeue" && return 1; }
    done
}
