"""The study of a cell: ten analyses, the user's own queries, and their charts."""
