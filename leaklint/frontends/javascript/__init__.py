"""Lowers JavaScript and TypeScript to the IR, from tree-sitter's syntax trees."""
