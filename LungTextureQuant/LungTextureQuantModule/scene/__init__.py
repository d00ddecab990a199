"""What the scene keeps of each case, and the observer that keeps it consistent."""
