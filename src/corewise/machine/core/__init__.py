"""The out-of-order core."""
