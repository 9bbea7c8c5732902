"""The one reader of tables, and the scoring of them. Only `options` is free of polars."""
