"""All the SQL: the catalogue, the answers and the vector cache."""
