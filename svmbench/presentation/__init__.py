"""What the features share to show results: wording, tables, charts and pages."""
