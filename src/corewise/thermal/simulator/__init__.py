"""Tasks on a chip, a step at a time. It knows no scheduler by name."""
