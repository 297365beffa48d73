"""One run as people read it: in the terminal, in Markdown and as a page."""
