"""What an evaluation writes: the page, its charts, and the data files."""
