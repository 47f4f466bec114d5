"""Copies of the program's code that count their instructions and log their accesses."""
