"""Label tables: delimited text and workbooks."""
