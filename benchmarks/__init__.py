"""Benchmarks that measure the product through its own code. docs/benchmarks.md has the commands and the results."""
