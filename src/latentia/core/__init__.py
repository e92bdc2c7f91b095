"""Ground layer: estimates, errors, model files, compiled kernels, threads and progress."""
