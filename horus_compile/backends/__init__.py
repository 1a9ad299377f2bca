"""From a checked workflow to files: the plan's data, and one module for each target."""
