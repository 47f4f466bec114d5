"""A scheduler that learns the chip and its tasks from the sensors, and plans with what it has learned."""

from corewise.schedulers.predictive.scheduler import Predictive

__all__ = ["Predictive"]
