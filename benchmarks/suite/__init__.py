"""What `python -m benchmarks` runs: its inputs, the tasks of each interface, and the table."""
