"""A long mixed load, to show that a table's size, memory and latency level off."""
