"""The files in `parsed/`: a shard's rows, packed, checksummed, and already split by machine.

A file is a run of segments and a footer. A segment has up to 256 blocks and their index. A row's block follows from
a hash of its key, so block `n` of every shard holds the same machines, and a group of machines is read in place.
Parquet and Arrow files can hold such blocks too, but take several times as long to write and to open.
"""
