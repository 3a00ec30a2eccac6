"""Descriptors that are computed: those of molecules, and those of the elements."""
