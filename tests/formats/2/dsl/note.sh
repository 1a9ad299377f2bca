. lib/trace.sh
