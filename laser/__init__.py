"""LaSER: evolve programs whose outputs a learner can map to the target."""
