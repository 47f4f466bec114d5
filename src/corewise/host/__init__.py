"""Live mode: a Linux machine's sensors, and real jobs placed by the schedulers of the simulator."""
