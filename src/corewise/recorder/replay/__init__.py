"""From the log to a trace: each access is replayed on a copy of the program's memory."""
