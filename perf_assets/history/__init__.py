"""Results over time: importing them, finding level shifts, and gating on them."""
