# The scenarios in which a job succeeds. `scenarios` sources this.
# shellcheck shell=bash disable=SC2154

scenario_across_nodes() {
    succeeds latency "${short[@]}"
    ran_on 2 2 2
    carried_by eth0 eth0
}

scenario_same_node() {
    succeeds --placement same-node bw "${short[@]}"
    ran_on 1 2 2
    holds 'all(.ranks[]; .cpu_set | test("[-,]"))'
}

scenario_same_pod() {
    succeeds --placement same-pod latency "${short[@]}"
    ran_on 1 1 2
    carried_by shm
    holds 'all(.ranks[]; .shm_bytes > 64 * 1024 * 1024)'
}

scenario_host_ipc() {
    succeeds --namespace privileged --placement host-ipc --mpi mpich latency "${short[@]}"
    ran_on 1 2 2
    holds '.environment.UCX_TLS == "self,sysv"'
}

scenario_host_network() {
    succeeds --namespace privileged --host-network --interface eth0 latency "${short[@]}"
    ran_on 2 2 2
    holds '[.ranks[].host] | sort == ["node1", "node2"]'
    rm -r results
    succeeds --namespace privileged --host-network latency "${short[@]}"
    holds '.environment.OMPI_MCA_btl_tcp_if_include == "eth0"'
}

scenario_several_ranks() {
    succeeds --ranks 4 --ranks-per-worker 2 allreduce "${short[@]}"
    ran_on 2 2 4
}

scenario_mpich() {
    succeeds --mpi mpich latency "${short[@]}"
    ran_on 2 2 2
    holds '.library.name | test("MPICH")'
    carried_by eth0 eth0
}

scenario_intel() {
    succeeds --mpi intel latency "${short[@]}"
    ran_on 2 2 2
    holds '.library.name | test("Intel")'
    carried_by eth0 eth0
}

scenario_profile() {
    succeeds --profile allreduce "${short[@]}"
    ran_on 2 2 2
    holds .traced
    "${lab%/*}/strace-profile" report --format csv results/*.profile >profile.csv
    [ "$(awk -F, '$3 == "timed" { print $2 }' profile.csv | sort -u | xargs)" = "0 1" ] ||
        fail "the profile lacks a rank's timed phase"
}

# OpenShift's admission would pick the UID and the groups.
scenario_arbitrary_uid() {
    kubectl create serviceaccount osu-rs >/dev/null
    apply_edited '(.. | objects | select(has("runAsNonRoot"))) += {runAsUser: 1000680000, fsGroup: 1000680000}' \
        Succeeded --openshift latency "${short[@]}"
    says '^16 +[0-9]'
}

# The standard role for a namespace's users is enough.
scenario_ordinary_user() {
    kubectl create serviceaccount user >/dev/null
    kubectl create rolebinding user --clusterrole edit --serviceaccount restricted:user >/dev/null
    kubectl config set-credentials user --token "$(kubectl create token user)" >/dev/null
    kubectl config set-context user --cluster test --user user --namespace restricted >/dev/null
    succeeds --context user latency "${short[@]}"
    ran_on 2 2 2
    fails_saying 'cannot use the cluster.*[Ff]orbidden' --context user --namespace privileged
}

scenario_late_worker() {
    kubectl cordon node2 >/dev/null
    start latency "${short[@]}"
    await FailedScheduling
    sleep 30
    kubectl uncordon node2 >/dev/null
    ends_with 0
    ran_on 2 2 2
}

scenario_acceptance() {
    succeeds --values "$root/k8s/values/acceptance.yaml" -- -c --link-map -m 8:16 -i 5 -x 1
    holds '.nodes | length == 2'
    "$lab" check results >log || fail "the record fails its check"
    says 'ok .* has no slow link or node'
    grep -q '^# bw_fan_in' out || fail "a benchmark that needs two nodes did not run"
}

scenario_group_label() {
    succeeds link-map --group-label kubernetes.io/hostname
    [ "$(jq -c 'select(.type == "link_groups") | [.groups[].name]' results/*.jsonl)" = \
        "$(kubectl get nodes --output json | jq -c '[.items[].metadata.labels["kubernetes.io/hostname"]]')" ] ||
        fail "the groups are not those of the nodes' label"
}

scenario_train_step() {
    succeeds --values "$root/k8s/values/train-step.yaml" -- --model mnist -c
    grep -q 'scaling_efficiency_pct' out || fail "the figures are missing from: $(cat out)"
}

# The CronJob passes with its own limits, and fails with one that no network can keep.
scenario_nightly() {
    local phase gateway=10.77.0.1:9091 passed=1
    prometheus-pushgateway --web.listen-address $gateway --persistence.file '' 2>gateway.log &
    local pushgateway=$!
    cp -r "$root/k8s/nightly" .
    sed -i "s|PUSHGATEWAY=|&http://$gateway|" nightly/kustomization.yaml
    cat "$root/scripts/kubernetes/shared-cores.yaml" >>nightly/job.yaml
    sed -i "s/RUN_FLAGS=/&${mode[*]}/" nightly/kustomization.yaml
    [ ${#mode[@]} = 0 ] || kubectl create rolebinding nightly --clusterrole edit --serviceaccount restricted:osu-nightly >/dev/null
    for phase in Succeeded Failed; do
        kubectl apply --kustomize nightly >/dev/null
        kubectl create job tonight-launcher --from cronjob/osu-nightly >/dev/null
        launcher_ends tonight $phase
        says 'ok .* has no slow link or node'
        curl --silent --noproxy '*' "$gateway/metrics" >metrics
        grep -q "^osu_check_passed{.*} $passed$" metrics || fail "the Pushgateway lacks the verdict $passed"
        passed=0
        kubectl delete job tonight-launcher --cascade=foreground >/dev/null
        kubectl delete --kustomize nightly >/dev/null
        sed -i 's/^max = 1000$/max = 0.001/' nightly/limits.toml
    done
    says 'FAIL limit: link-map worst_latency_us'
    kill $pushgateway
}

# This and the next need --operator. The site's patch shortens the sweeps.
scenario_kustomize() {
    local name argument
    cp -r "$root/k8s/kustomize" .
    printf '%s\n' 'patches:' '  - target: {kind: MPIJob}' '    patch: |' >>kustomize/site/kustomization.yaml
    for argument in "${short[@]:1}"; do
        echo "      - {op: add, path: /spec/mpiReplicaSpecs/Launcher/template/spec/containers/0/args/-, value: '$argument'}"
    done >>kustomize/site/kustomization.yaml
    for name in {latency,bandwidth,allreduce}-{across-nodes,same-node} latency-same-pod allreduce-profile; do
        kubectl apply --kustomize "kustomize/overlays/$name" >/dev/null
        launcher_ends "osu-$name" Succeeded
        says '^16 +[0-9]'
        kubectl wait --for condition=Succeeded "mpijob/osu-$name" >/dev/null
        kubectl delete --kustomize "kustomize/overlays/$name" >/dev/null
    done
}

scenario_helm() {
    helm install mine "$root/k8s/chart" --set benchmark=allreduce,placement=same-node \
        --set 'args={-m,8:16,-i,5,-x,1}' >/dev/null
    launcher_ends mine Succeeded
    says '^16 +[0-9]'
    helm uninstall mine >/dev/null
}

# The shipped study made short, and a profiled environment.
scenario_study() {
    sed 's/^arguments = .*/arguments = "-m 8:16 -i 5 -x 1"/' \
        "$root/osu-rs/lab/studies/kubernetes.toml" >study.toml
    printf '%s\n' '[[environments]]' 'name = "traced"' 'kubernetes = ""' 'strace = true' >>study.toml
    PATH=${lab%/*}:$PATH osu-lab study study.toml --repetitions 2 --kubernetes "${job_flags[*]@Q}" >out 2>log || fail "the study failed"
    nodes_of() { cat "study-results/runs/$1"/*/*/*.log | grep '^{"type":"run"' | jq '.nodes | length' | xargs; }
    [ "$(nodes_of same-node), $(nodes_of across-nodes)" = "1 1 1 1, 2 2 2 2" ] || fail "launches are missing or misplaced"
    grep -q 'across nodes' study-results/report.html || fail "the report lacks an environment"
    grep -q 'writev' study-results/report.html || fail "the report lacks the profiles"
}
