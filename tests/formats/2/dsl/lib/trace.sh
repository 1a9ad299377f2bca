echo "$1" >> "$SCRATCH"
