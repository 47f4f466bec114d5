"""Plans of schedulers on a simulated chip: the file that describes one, its jobs and their runner."""
