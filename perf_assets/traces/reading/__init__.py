"""From a file as someone has it to typed rows in `parsed/`."""
