"""What the charts of traces are made of: panels, their layout on a screen or a page, and files."""
