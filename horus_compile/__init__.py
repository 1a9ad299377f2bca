"""Compile fan-out workflows into plans that plain Snakemake or Make runs."""
