# One GPU for each worker, and the CUDA-aware image.
gpus: 1
