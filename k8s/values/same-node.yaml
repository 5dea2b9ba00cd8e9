# Two pods on one node, over the pod network.
placement: same-node
