"""What tracing costs, against the targets in docs/performance.md."""
