"""Which bases and products a proof may use, and the SDPs that search them."""
