"""What the live tests, the benchmark and the tools share."""
