"""Running a plan on segments."""
