"""Any table as people really save it: bytes become cells, and cells become typed columns.

Nothing here knows a problem or a store.
"""
