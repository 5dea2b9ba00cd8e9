# Reads the lines NEED<tab>TEST in which tests report their skips; see osu-rs/needs. Source it.
# shellcheck shell=bash

# merge_skips FIRST SECOND RAN: the skips of two runs on different MPIs, of which the second ran only
# the tests listed in RAN. A test that either of them ran whole has been checked.
merge_skips() {
    awk -F '\t' 'FILENAME == ARGV[1] { whole[$0] = 1 }
        FILENAME == ARGV[2] { delete whole[$2]; again[$2] = again[$2] $0 "\n" }
        FILENAME == ARGV[3] && !($2 in whole) { printf "%s\n%s", $0, again[$2] }' "$3" "$2" "$1"
}

has_unexpected_skips() { grep -qv $'^\\.\\./shared\t' "$1"; }

# A phrase for each need: how many tests lacked it, and what would meet it.
describe_skips() {
    local count need tests remedy
    sort -u "$1" | cut -f1 | uniq -c | while read -r count need; do
        case $need in
        root) remedy="add --root, as a root that may make namespaces" ;;
        strace) remedy="add --strace" ;;
        "a browser" | "a font") remedy="add --browser" ;;
        "MPI 4" | MPICH | mpirun.mpich | "a library with known faults") remedy="add --mpich" ;;
        "Open MPI 4") remedy="set MPICC to its compiler wrapper" ;;
        ../shared) remedy="C OMB's output and other published data, which are not in the repository" ;;
        *) remedy="this machine lacks it" ;;
        esac
        tests="tests that need"
        [ "$count" != 1 ] || tests="test that needs"
        echo "$count $tests $need ($remedy)"
    done
}

joined() {
    local all
    printf -v all '%s; ' "$@"
    echo "${all%; }"
}
