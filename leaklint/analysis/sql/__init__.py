"""SQL text: where it is sent, and what has been pasted into it."""
