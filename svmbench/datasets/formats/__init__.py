"""A reader for each format. `reading.read_parts` is the way in."""
