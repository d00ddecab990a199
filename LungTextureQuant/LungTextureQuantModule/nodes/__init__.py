"""Between Slicer's nodes and the library's types."""
