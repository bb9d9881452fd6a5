"""The driver of the rules that visit one row at a time: order, blocks, cores, the log of updates and its replay."""
