# The job runs `osu BENCHMARK ARGS`.
benchmark: latency
args: []
# What the launcher's log carries: table, csv or jsonl.
format: table
# Also writes the record to /tmp/record.jsonl in the first worker, and leaves the workers up.
keepRecord: false

# across-nodes: each worker pod on a node of its own
# same-node:    all worker pods on one node, talking over the pod network
# same-pod:     all ranks in one pod, talking through shared memory
# host-ipc:     as same-node, talking through the node's shared memory (MPICH only)
placement: across-nodes
ranks: 2
ranksPerWorker: 1

# openmpi, mpich or intel
mpi: openmpi
# Without a tag, the tag is the MPI's name, or openmpi-cuda for a job with GPUs.
image: localhost/osu-rs
imagePullPolicy: IfNotPresent
# Names of Secrets.
imagePullSecrets: []
mpirunArgs: []
# Variables for mpirun and every rank.
env: {}
# Runs each rank under strace-profile.
profile: false

# For each worker. It requests 750m of CPU a rank unless these name the CPU. A CPU limit throttles.
requests: {}
limits: {}
# With GPUs, the buffers are in device memory, unless `args` place them elsewhere.
gpus: 0
# rdma or efa: the job fails if anything else carried its messages between nodes. `any` accepts
# every network. By default this follows from a limit named rdma/... or vpc.amazonaws.com/efa.
fabric: ""
launcherResources:
  requests:
    cpu: 100m
    memory: 64Mi

# For all pods.
nodeSelector: {}
tolerations: []
affinity: {}
annotations: {}
# The job itself has the labels too.
labels: {}
schedulerName: ""
priorityClassName: ""
runtimeClassName: ""
serviceAccountName: ""
volumes: []
volumeMounts: []
# For the workers alone, such as one that attaches an SR-IOV device.
workerAnnotations: {}

# A LocalQueue of Kueue, or with the scheduler volcano, a queue of Volcano.
queue: ""
# Makes the job wait until something resumes it.
suspend: false

# Puts the workers on their nodes' own network.
hostNetwork: false
# The network interface for MPI's TCP traffic.
interface: ""
sshPort: 2222

# Leaves the UID to OpenShift, and runs as the service account osu-rs.
openshift: false
# Also creates that account, with its SCC and role binding. This needs a cluster administrator.
createScc: false

# Seconds for the workers to come up, for one iteration, and for the whole benchmark.
waitSeconds: 300
stallSeconds: 120
deadlineSeconds: 3600
