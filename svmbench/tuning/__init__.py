"""Cross-validated grids, solved as families of problems that share their kernel values."""

from svmbench.tuning.grid_search import GridSearchCV

__all__ = ["GridSearchCV"]
