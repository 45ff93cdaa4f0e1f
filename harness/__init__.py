"""Rigs, data generators and measurements that the tests and the benchmarks share."""
