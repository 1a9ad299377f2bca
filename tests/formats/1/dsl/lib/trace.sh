echo "$1" >> "$TRACE"
