"""The parts of the Slicer application that the slicer-core wheel lacks. They offer nothing that Slicer does not."""
