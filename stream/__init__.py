"""Kafka, the sources, the worker and the monitor."""
