"""Sweeps: many settings scored on the same months, with every trial kept."""
