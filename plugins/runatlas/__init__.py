"""Turns multi-agent coding runs into a static wiki."""
