# The values of k8s/chart for the nightly job. Set `ranks` to the number of nodes.
image: localhost/osu-rs
ranks: 2
benchmark: suite
args: [allreduce, alltoall, barrier, bcast, -c, --link-map]
