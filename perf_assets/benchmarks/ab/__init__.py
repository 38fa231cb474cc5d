"""Two settings of a suite, measured in turns until it is clear how they differ."""
