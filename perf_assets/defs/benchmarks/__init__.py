"""What all suites share, and the tables downstream of them."""
