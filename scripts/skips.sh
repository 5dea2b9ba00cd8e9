# Reads the lines NEED<tab>TEST in which tests report their skips; see osu-rs/needs. Source it.
# shellcheck shell=bash

# Neither a flag nor a package meets these on the same MPI, so trying again is of no use.
readonly lasting=$'^(\\.\\./shared|MPI 4)\t'

lasting_skips() { sed -En "\\#$lasting#p" "$1"; }

tests_to_retry() { sed -E "\\#$lasting#d" "$1" | cut -f2 | sort -u; }

# forget_skips NEED FILE
forget_skips() { sed -i "/^$1\t/d" "$2"; }

has_unexpected_skips() { grep -qv $'^\\.\\./shared\t' "$1"; }

# A phrase for each need: how many tests lacked it, and what would meet it.
describe_skips() {
    local count need tests remedy
    sort -u "$1" | cut -f1 | uniq -c | while read -r count need; do
        case $need in
        root) remedy="add --root, as a root that may make namespaces" ;;
        strace) remedy="add --strace" ;;
        "a browser" | "a font") remedy="add --browser" ;;
        "MPI 4" | mpirun.mpich) remedy="add --mpich" ;;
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
