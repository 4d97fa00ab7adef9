"""Readers that turn source files into the IR."""
