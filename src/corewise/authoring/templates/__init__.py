"""The files that `corewise new` copies."""
