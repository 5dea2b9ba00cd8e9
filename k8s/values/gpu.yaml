# One GPU for each worker, the CUDA-aware image, and buffers in device memory.
gpus: 1
