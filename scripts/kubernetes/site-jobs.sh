# The scenarios of a shared cluster: queues, log limits, users' own settings. `scenarios` sources this.
# shellcheck shell=bash disable=SC2154,SC2317 # Variables are shared, and functions called by name.

large=(--placement same-pod latency -- -m 1:64 -i 1000000 --samples)

is_large_and_whole() {
    [ "$(stat -c %s "$1")" -gt 100000000 ] || fail "the record has only $(stat -c %s "$1") bytes"
    "$lab" check "$1" >>log || fail "the record is not whole"
}

# The kubelet rotates a log at 10 MiB. Meanwhile the client's connections are cut, again and again.
scenario_large_record() {
    local cuts=0 connection
    start "${large[@]}"
    await 'workers on'
    while [ $cuts -lt 6 ] && kill -0 "$client" 2>/dev/null; do
        for connection in $(pgrep --parent "$(pgrep --parent "$client")" --full 'tail -c|logs'); do
            kill -KILL "$connection" 2>/dev/null && cuts=$((cuts + 1))
        done
        sleep 1.3
    done
    ends_with 0
    says 'trying again'
    is_large_and_whole results/*.jsonl
}

# As docs/kubernetes.md has it.
scenario_record_by_hand() {
    echo 'keepRecord: true' >keep.yaml
    "$lab" k8s render --name mine --format jsonl --values keep.yaml "${job_flags[@]}" "${large[@]}" >job.yaml
    kubectl apply --filename job.yaml >/dev/null
    launcher_ends mine Succeeded
    : >log
    has_rotated() { ! kubectl logs job/mine-launcher | grep -q '^{"type":"run"'; }
    retry 30 has_rotated || fail "the kubelet did not rotate the log"
    kubectl cp --retries=10 mine-worker-0:/tmp/record.jsonl record.jsonl >log 2>&1
    is_large_and_whole record.jsonl
    kubectl delete --filename job.yaml >/dev/null
}

scenario_no_exec() {
    kubectl create serviceaccount reader >/dev/null
    kubectl create role reader --verb create,get,list,watch,delete \
        --resource "pods,pods/log,events,jobs,services,configmaps,secrets$([ ${#mode[@]} = 1 ] || echo ,mpijobs)" >/dev/null
    kubectl create rolebinding reader --role reader --serviceaccount restricted:reader >/dev/null
    kubectl config set-credentials reader --token "$(kubectl create token reader)" >/dev/null
    kubectl config set-context reader --cluster test --user reader --namespace restricted >/dev/null
    succeeds --context reader latency "${short[@]}"
    ran_on 2 2 2
}

scenario_all_nodes() {
    kubectl label nodes --all pool=new >/dev/null
    printf '%s\n' 'format_version = 1' '[[limits]]' 'benchmark = "link-map"' 'metric = "latency_us"' 'max = 0.001' >limits.toml
    succeeds --node-selector pool=new --all-nodes --check link-map
    [[ $(<out) = *'Is this good'*Passed* ]] || fail "no explanation and verdict in: $(cat out)"
    "$lab" parse --format links results | grep -q 'node1.*node2\|node2.*node1' || fail "the link does not name its nodes"
    start --node-selector pool=new --all-nodes --check --check-limits limits.toml link-map
    ends_with 1
    grep -q '^FAIL' out || fail "the limit did not fail in: $(cat out)"
    kubectl cordon node2 >/dev/null
    fails_saying 'of the 2 that match, 1 would' --node-selector pool=new --all-nodes
    kubectl uncordon node2 >/dev/null
}

# The cluster has no RDMA port, so each MPI takes TCP.
scenario_fabric() {
    local mpi
    for mpi in openmpi mpich intel; do
        rm -rf results
        fails_saying 'OSU_EXPECT_FABRIC is rdma, but node\[1-2\] used TCP over eth0' --mpi $mpi --fabric rdma latency "${short[@]}"
        ! grep -q '"status":"complete"' results/*.jsonl || fail "the record claims to be complete"
    done
}

scenario_own_kubectl_settings() {
    printf '%s\n' 'apiVersion: kubectl.config.k8s.io/v1beta1' 'kind: Preference' 'defaults:' \
        '  - {command: delete, options: [{name: interactive, default: "true"}]}' >kuberc
    # A login plug-in that asks once, and answers only when its question has been seen.
    cat >login <<END
#!/bin/sh
[ -e "$PWD/asked" ] || { echo 'Your code, please:' >&2 && touch "$PWD/asked"; }
until grep -q 'Your code' "$PWD/log"; do sleep 0.2; done
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
    "status": {"token": "$(kubectl config view --raw --minify --output 'jsonpath={..token}')"}}'
END
    chmod +x login
    kubectl config set-credentials login --exec-command "$PWD/login" --exec-interactive-mode Never \
        --exec-api-version client.authentication.k8s.io/v1 >/dev/null
    kubectl config set-context login --cluster test --user login --namespace restricted >/dev/null
    KUBERC=$PWD/kuberc succeeds --context login latency "${short[@]}"
    ! objects | grep '^pod/' || fail "pods are left"
}

scenario_long_name() {
    job_name=$(printf 'a%.0s' {1..54}) apply_edited . Succeeded latency "${short[@]}"
    says '^16 +[0-9]'
}

# This and the next need --operator. The job waits for longer than it may take to start.
scenario_queued() {
    start --queue batch --wait 20 latency "${short[@]}"
    await 'queued: Kueue has not admitted the job from batch'
    sleep 25
    kubectl patch "$(kubectl get mpijobs --output name)" --type merge --patch '{"spec": {"runPolicy": {"suspend": false}}}' >/dev/null
    ends_with 0
    ran_on 2 2 2

    start "${endless[@]}"
    await '^2 ' out
    kubectl patch "$(kubectl get mpijobs --output name)" --type merge --patch '{"spec": {"runPolicy": {"suspend": true}}}' >/dev/null
    ends_with 1
    says 'it was sent back to wait: the job is suspended'
}

# Volcano is not installed. Its PodGroup is made here, and so are its scheduler's choices.
scenario_volcano() {
    local job pod
    kubectl apply --filename - >/dev/null <<END
{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
 "metadata": {"name": "podgroups.scheduling.volcano.sh"},
 "spec": {"group": "scheduling.volcano.sh", "scope": "Namespaced", "names": {"kind": "PodGroup", "plural": "podgroups"},
  "versions": [{"name": "v1beta1", "served": true, "storage": true,
   "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}
END
    kubectl wait --for condition=Established crd/podgroups.scheduling.volcano.sh >/dev/null
    start --scheduler volcano --queue night --wait 15 latency "${short[@]}"
    await 'waiting for a node'
    job=$(kubectl get mpijobs --output 'jsonpath={.items[0].metadata.name}')
    kubectl create --filename - >/dev/null <<END
{"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup", "metadata": {"name": "$job"},
 "spec": {"queue": "night"}, "status": {"phase": "Pending"}}
END
    await 'queued: Volcano has not admitted the job from night'
    sleep 20
    kubectl patch podgroup "$job" --type merge --patch '{"status": {"phase": "Inqueue"}}' >/dev/null
    for pod in worker-0:node1 worker-1:node2 launcher:node1; do
        retry 30 bind_pod "$job-${pod%:*}" "${pod#*:}" || fail "there is no pod $job-${pod%:*}"
    done
    ends_with 0
    ran_on 2 2 2
    kubectl delete crd podgroups.scheduling.volcano.sh >/dev/null
}

# bind_pod START_OF_NAME NODE
bind_pod() {
    local name
    name=$(kubectl get pods --output name | grep "^pod/$1") || return
    kubectl create --filename - >/dev/null <<<"{\"apiVersion\": \"v1\", \"kind\": \"Binding\",
        \"metadata\": {\"name\": \"${name#pod/}\"}, \"target\": {\"kind\": \"Node\", \"name\": \"$2\"}}"
}

# Each command of the manual from its fourth step on, as it is typed there. The image is on the nodes already.
scenario_manual() {
    ln -s "$root/osu-rs" "$root/k8s" .
    kubectl label nodes --all pool=new >/dev/null
    sed -n '/^## 4/,$p' "$root/docs/kubernetes.md" | sed -En 's/^    ((osu-lab|kubectl|helm|until) )/\1/p' |
        sed 's/registry.example.org/localhost/' >commands
    [ "$(wc -l <commands)" -ge 10 ] || fail "the manual's commands were not found"
    PATH=${lab%/*}:$PATH timeout 1500 bash -ex commands >log 2>&1 || fail "a command of the manual failed"
}
