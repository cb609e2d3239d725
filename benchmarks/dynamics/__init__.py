"""Is the search for differential equations good? `python -m benchmarks.dynamics --help`."""
