"""One file for each family that comes with slopewise."""
