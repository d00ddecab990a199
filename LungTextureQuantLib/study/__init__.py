"""The analysis of one subject, shared by every way of running the program."""
