"""One module for each fault. The first line of its docstring is what `doctor` shows."""
