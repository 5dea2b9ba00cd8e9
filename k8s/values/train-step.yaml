# A data-parallel training step of ResNet-50, with simulated compute.
benchmark: train-step
