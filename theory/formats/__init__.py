"""Readers that turn other people's models into exact ones."""
