"""One reader per kind of file. `formats.read_table` chooses among them."""
