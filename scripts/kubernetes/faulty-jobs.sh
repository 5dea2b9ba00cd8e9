# The scenarios in which a job must fail and say why. `scenarios` sources this.
# shellcheck shell=bash disable=SC2034,SC2154,SC2317 # Variables are shared, and functions called by name.

scenario_misplaced() {
    apply_edited '(.. | objects | select(has("affinity"))) |= (del(.affinity) | .nodeName = "node1")' \
        Failed latency "${short[@]}"
    says 'expect-nodes'
    ! grep -q '^8 ' log || fail "the misplaced job gave figures"
}

# As with an mpirun that finds no hostfile. Counting nodes cannot show it: the launcher is on one node too.
scenario_ranks_in_the_launcher() {
    # shellcheck disable=SC2016
    apply_edited '(.. | strings) |= (sub("--hostfile [^ ]*"; "") | sub("pipefail"; "pipefail; unset ${!OMPI_MCA_orte*}"))' \
        Failed --placement same-node latency "${short[@]}"
    says 'ranks are misplaced.*found 2 in the launcher'
}

scenario_killed_worker() {
    local worker
    start "${endless[@]}"
    await '^2 ' out
    worker=$(objects --selector training.kubeflow.org/job-role=worker | grep 'worker-1$')
    kubectl delete "$worker" --grace-period 1 --wait=false >/dev/null
    ends_with 1
    says 'the launcher ended with status'
    says 'worker-1: (deleted during the run|ended with status)'
    says 'saved [1-9][0-9]* rows'
    ! grep -q '"status":"complete"' results/*.jsonl || fail "the record claims to be complete"
}

scenario_interrupted() {
    local before
    "$lab" k8s render "${mode[@]}" --name osu-latency-across-nodes --node-selector no=node >bystander.yaml
    kubectl apply --filename bystander.yaml >/dev/null
    retry 60 kubectl get pod osu-latency-across-nodes-worker-1
    start "${endless[@]}"
    await '^2 ' out
    before=$(objects | grep -vE 'nodes-[0-9a-f]{8}(-|$)')
    kill -INT "$client"
    ends_with 130
    says 'saved [1-9][0-9]* rows'
    only_the_bystander_is_left() { [ "$(objects)" = "$before" ]; }
    retry 60 only_the_bystander_is_left || fail "wanted $before; found $(objects)"
    kubectl delete --filename bystander.yaml >/dev/null
}

scenario_stuck() {
    fails_saying 'remedy: across-nodes needs a node for each worker' --ranks 3 --request cpu=100m --wait 10 allreduce
    fails_saying 'Insufficient nvidia.com/gpu' --gpus 1 --image localhost/osu-rs:openmpi --wait 10
    echo 'imagePullPolicy: Never' >never.yaml
    fails_saying 'ErrImageNeverPull' --values never.yaml --image localhost/missing
    fails_saying 'remedy: this job needs a namespace labelled' --host-network
    [ -z "$(ls results)" ] || fail "jobs that never ran left files"
}

scenario_deadline() {
    fails_saying 'remedy: raise --deadline' --wait 40 --deadline 1 latency -- -m 8:8 -i 100000000
}

scenario_bad_arguments() {
    # shellcheck disable=SC2016
    fails_saying '\$\(OSU_MPI\); `id`' latency -- -m '$(OSU_MPI); `id`'
}

scenario_operator_missing() {
    local job_flags=(--wait 5)
    kubectl delete crd mpijobs.kubeflow.org --ignore-not-found >/dev/null
    rm -rf "$KUBECACHEDIR"
    fails_saying 'remedy: install mpi-operator, or pass --no-operator'
}
