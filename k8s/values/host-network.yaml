# TCP on the nodes' own network. Pod Security must be privileged.
hostNetwork: true
