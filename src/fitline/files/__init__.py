"""Files as people save them. Libraries parse; this finds the table and what its cells mean."""
