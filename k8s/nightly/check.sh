#!/bin/sh
# Runs the job of job.yaml, holds its record against limits.toml, and pushes the metrics.
set -u
files=$(dirname "$0")
status=0
# The signal also reaches osu-lab, which removes the benchmark's pods before this script ends.
trap 'exit 143' TERM

# shellcheck disable=SC2086 # one word for each flag
osu-lab k8s run --values "$files/job.yaml" --out /tmp/results ${RUN_FLAGS:-} >/dev/null || status=1
osu-lab check /tmp/results --limits "$files/limits.toml" --prometheus /tmp/metrics.prom || status=1
if [ -n "${PUSHGATEWAY:-}" ]; then
    # PUT replaces the whole group, so that last night's findings go.
    curl --fail --silent --show-error --max-time 60 --upload-file /tmp/metrics.prom \
        "$PUSHGATEWAY/metrics/job/osu-nightly" || status=1
fi
exit $status
