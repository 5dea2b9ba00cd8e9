# Assertions on commands. Source it after lib.sh. A failed one prints the output and exits.
# shellcheck shell=bash

# A row of a benchmark's table: the size, a time, and with -c the verdict.
# shellcheck disable=SC2034 # for the scripts that source this
readonly valid_row='^8 +[0-9]+\.[0-9]+ +Pass' quick=(-c -m 8:8 -i 5 -x 1)

step() { printf '%4d s  %s\n' "$SECONDS" "$*" >&2; }

fail() {
    printf '%s\n' "${output:-}" >&2
    die "FAILED: $*"
}

# exits STATUS COMMAND...: runs the command and keeps what it printed in $output.
# STATUS is a number, or `badly` for any failure but a timeout.
exits() {
    local status=0
    # Open MPI 5 ends its messages in NUL, which a variable cannot hold.
    output=$("${@:2}" 2>&1 </dev/null | tr -d '\0') || status=$?
    case $1:$status in
    badly:0 | badly:124) ;;
    badly:* | "$status:$status") return 0 ;;
    esac
    fail "exit status $status, not $1, from: ${*:2}"
}

prints() { grep -Eq -- "$1" <<<"$output" || fail "no line matches: $1"; }

never_prints() { ! grep -Eq -- "$1" <<<"$output" || fail "a line matches: $1"; }

# eventually COMMAND...: waits up to a minute for the command to succeed.
eventually() {
    local deadline=$((SECONDS + 60))
    until output=$("$@" 2>&1); do
        [ "$SECONDS" -lt "$deadline" ] || fail "still failing after a minute: $*"
        sleep 0.2
    done
}

# profiled_two_ranks: $output is a strace-profile CSV with each rank's start-up and shutdown.
profiled_two_ranks() {
    local rank phase
    for rank in 0 1; do
        for phase in init finalize; do prints "^[^,]*,$rank,$phase,"; done
    done
}

# at_least SHARE_IN_40 COUNT ALL WHAT: a goal, of which all_were_met fails if any was missed.
missed=()
at_least() {
    step "$2 of $3 $4"
    [ $((40 * $2)) -ge $(($1 * $3)) ] || missed+=("$4: $2 of $3")
}

all_were_met() { [ ${#missed[@]} = 0 ] || output='' fail "${missed[*]}"; }

# The names of the causes that lie in the network, one a line.
network_causes() { sed -n '/^pub const NETWORK:/,/^]/s/^ *\([A-Z_]*\),$/\L\1/p' "${root:?}/osu-rs/model/src/cause.rs"; }
