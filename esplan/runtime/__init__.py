"""What every layer stands on: kernels, errors, limits and the clock."""
