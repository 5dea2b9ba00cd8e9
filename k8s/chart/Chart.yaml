apiVersion: v2
name: osu-rs
description: Runs one OSU MPI benchmark as an MPIJob of mpi-operator
type: application
version: 0.1.0
appVersion: 0.1.0
