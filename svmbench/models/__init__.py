"""Models to take away: their file, their predictions on raw rows, and their exports."""

from svmbench.models.file import load_model
from svmbench.models.saved import SavedModel
from svmbench.models.saving import save_model, save_trained

__all__ = ["SavedModel", "load_model", "save_model", "save_trained"]
