"""Solvers that are programs of their own, and the files that pass to and from them."""
