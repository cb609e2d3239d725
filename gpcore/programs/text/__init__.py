"""Programs to and from text, LaTeX, Python source and SymPy."""
