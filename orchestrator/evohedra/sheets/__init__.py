"""Spreadsheets, written safely and read as people really save them."""
