# Shared by the Kubernetes scripts and checks. Source it.
# shellcheck shell=bash
# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

export lab=${OSU_LAB:-$programs/osu-lab}

# Puts Kubernetes, etcd, CoreDNS and Helm from conda-forge on PATH.
ensure_kubernetes_tools() {
    local prefix
    prefix=$(conda_with kubernetes kubernetes-server=1.34 kubernetes-client=1.34 kubernetes-helm etcd coredns)
    export PATH=$prefix/bin:$PATH
}

# retry SECONDS COMMAND...: repeats the command in silence until it succeeds or the time is up.
retry() {
    local end=$((SECONDS + $1))
    shift
    until "$@" >/dev/null 2>&1; do
        [ $SECONDS -lt $end ] || return 1
        sleep 0.3
    done
}

# make_namespace NAME LEVEL: a namespace that enforces that level of Pod Security.
make_namespace() {
    kubectl get namespace "$1" >/dev/null 2>&1 || kubectl create namespace "$1" >/dev/null
    kubectl label namespace "$1" "pod-security.kubernetes.io/enforce=$2" >/dev/null
    retry 60 kubectl get serviceaccount default --namespace "$1" || die "the namespace $1 got no service account"
}
