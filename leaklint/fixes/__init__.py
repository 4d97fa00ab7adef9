"""Source edits that repair findings."""
