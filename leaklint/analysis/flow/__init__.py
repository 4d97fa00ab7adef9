"""Path-sensitive flow: what each function does with connections, on every path, across calls."""
