"""The data sets that need no file."""
