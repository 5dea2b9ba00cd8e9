# Two ranks in one pod, through shared memory.
placement: same-pod
