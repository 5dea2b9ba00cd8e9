# For jobs on with-cluster's nodes. They share this machine's cores, where a rank that spins holds up the others.
env: {OMPI_MCA_mpi_yield_when_idle: "1"}
waitSeconds: 120
deadlineSeconds: 120
