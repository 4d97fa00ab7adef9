"""The one analysis that every rule questions."""
