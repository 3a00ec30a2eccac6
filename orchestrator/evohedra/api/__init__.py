"""Every operation, defined once: its route, who may call it, what it takes and what it does.

The command line and Python call one on a store (`local`) or through a server (`remote`), and the
server makes its routes from the same definitions.
"""
