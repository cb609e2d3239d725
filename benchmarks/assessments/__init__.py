"""What an experiment asks of a fit beside its error and verdict. Each answer goes into the record."""
