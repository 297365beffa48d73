"""Solvers for a linear kernel, which work on w and never form K."""
