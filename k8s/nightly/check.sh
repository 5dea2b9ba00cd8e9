#!/bin/sh
# Runs the job of job.yaml, holds its record against limits.toml, and pushes the metrics.
set -u
files=$(dirname "$0")
status=0
# A new folder, so that a job that fails can never leave an older record to be checked.
work=$(mktemp -d) && mkdir "$work/results" || exit 1
# The signal also reaches osu-lab, which removes the benchmark's pods. The failure is then pushed
# like any other, so that the last night's pass does not stay up.
trap : TERM

# shellcheck disable=SC2086 # one word for each flag
osu-lab k8s run --values "$files/job.yaml" --out "$work/results" ${RUN_FLAGS:-} >/dev/null ||
    # The check fails on this line, so the metrics tell of the failure even beside a whole record.
    echo "osu: error: the job ended with status $?" >"$work/results/job.log"
osu-lab check "$work/results" --limits "$files/limits.toml" --prometheus "$work/metrics.prom" || status=1
if [ -n "${PUSHGATEWAY:-}" ]; then
    # PUT replaces the whole group, so that last night's findings go.
    code=$(curl --silent --show-error --max-time 20 --output "$work/reply" --write-out '%{http_code}' \
        --upload-file "$work/metrics.prom" "$PUSHGATEWAY/metrics/job/osu-nightly")
    # curl itself takes a redirect, as to a login page, for a success.
    case $code in
    2??) ;;
    *) echo "$PUSHGATEWAY did not take the metrics: HTTP status $code" >&2 && status=1 ;;
    esac
fi
exit $status
