"""The one reader of tables, and the scoring of them."""
