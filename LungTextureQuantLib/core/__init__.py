"""Types and array tools that every other package builds on."""
