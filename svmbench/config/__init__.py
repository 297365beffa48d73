"""From a YAML file or a dict to checked, fully resolved settings."""

from svmbench.config.loading import load_config
from svmbench.config.settings import Config, DatasetSettings, KernelSettings, Limits
from svmbench.config.values import parse_duration, parse_size

__all__ = [
    "Config",
    "DatasetSettings",
    "KernelSettings",
    "Limits",
    "load_config",
    "parse_duration",
    "parse_size",
]
