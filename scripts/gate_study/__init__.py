"""The study of the gate's false alarms and catches."""
