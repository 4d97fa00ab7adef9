"""From paths and settings to findings."""
