"""Chooses which parts of a project are worth parsing, and which calls are worth following.

It errs towards reading. With shortcuts off it says yes to everything, and the findings must be the same.
"""
