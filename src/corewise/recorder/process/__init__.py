"""The recorded program as Linux shows it: ptrace, its mappings, its symbols and its threads."""
