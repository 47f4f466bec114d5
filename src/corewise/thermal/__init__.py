"""Chips as networks of thermal resistances and capacities, and the tasks that heat them."""
