# Point-to-point bandwidth.
benchmark: bw
