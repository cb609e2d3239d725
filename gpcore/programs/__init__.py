"""Programs: operators, trees, the interpreter, text and exports."""
