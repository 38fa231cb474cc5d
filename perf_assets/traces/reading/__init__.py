"""From a file as someone has it to a Parquet file of typed rows."""
