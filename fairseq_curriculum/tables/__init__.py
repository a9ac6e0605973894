"""The one reader of tables, for `prepare` and for `paraphrase --column`.

A kind of file becomes a `Table` through `grid.from_cells` if its rows are lists of cells, as in a
CSV, or through `records.from_records` if they are mappings, as in JSON. `files` chooses the kind.
"""
