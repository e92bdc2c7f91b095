"""Latentia beside its peers. Run each as ``python -m benchmarks.NAME --data DIR``."""
