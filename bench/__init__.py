"""Is the code fast? Timings beside the peers: `python -m bench --help`."""
