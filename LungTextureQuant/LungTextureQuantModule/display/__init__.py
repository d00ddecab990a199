"""What the slice, 3D and plot views show."""
