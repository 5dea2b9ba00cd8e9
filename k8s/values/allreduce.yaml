# Allreduce latency, on any number of ranks.
benchmark: allreduce
