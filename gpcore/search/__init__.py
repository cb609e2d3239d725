"""Search: creation, variation, selection, archives, budgets and the generation loop."""
