"""Runtime: compiling, threads, workers and files. It knows nothing of programs."""
