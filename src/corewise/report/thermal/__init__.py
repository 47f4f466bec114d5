"""Temperatures, sensors and runs of schedulers as tables, figures and a page."""
