"""Many commits: running a config at each, the trend over them, and which one is to blame."""

LEDGER = "history.json"
"""The file that makes a folder a history."""

TASK_INDEX = "index.pickle"
"""The temporary file in which a checkout's run lists its trials for paired timing."""
