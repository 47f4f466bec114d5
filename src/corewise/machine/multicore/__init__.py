"""Several cores, a trace each, that share the LLC and DRAM."""
