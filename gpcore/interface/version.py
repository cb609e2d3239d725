"""The release, which pickles and checkpoints record because they belong to it."""

__version__ = "0.1.0"
