"""The benchmark: ``python -m benchmarks [NAME ...]``. See docs/benchmark.md."""
