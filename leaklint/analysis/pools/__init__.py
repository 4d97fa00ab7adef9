"""Pools: how each is set up, and how long it lives."""
