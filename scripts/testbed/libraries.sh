# The MPI libraries that the checks run on. Source it after lib.sh.
# shellcheck shell=bash

allow_root_launch
export OMPI_CC=gcc MPICH_CC=gcc OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_rmaps_base_oversubscribe=1
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

# Installs the library, and prints its compiler wrapper.
wrapper_of() {
    case $1 in
    openmpi-4) ensure_packages libopenmpi-dev openmpi-bin && echo /usr/bin/mpicc.openmpi ;;
    mpich-4) ensure_packages libmpich-dev mpich && echo /usr/bin/mpicc.mpich ;;
    openmpi-5) echo "$(conda_with "$1" 'openmpi=5')/bin/mpicc" ;;
    mpich-5) echo "$(conda_with "$1" 'mpich=5')/bin/mpicc" ;;
    mvapich) echo "$(conda_with "$1" 'mvapich=4.1')/bin/mpicc" ;;
    intel) echo "$(python_with intel impi-devel)/bin/mpicc" ;;
    *) die "unknown library '$1'" ;;
    esac
}

# Intel's mpirun is a script that would run the Hydra on PATH, which is Debian's here.
mpirun_of() { launcher_of "$(wrapper_of "$1")" | sed 's/mpirun/mpiexec/'; }

# How its name starts in a record.
name_of() {
    case $1 in
    openmpi-*) echo "Open MPI ${1#*-}" ;;
    mpich-*) echo "MPICH ${1#*-}" ;;
    mvapich) echo MVAPICH ;;
    intel) echo Intel ;;
    esac
}
