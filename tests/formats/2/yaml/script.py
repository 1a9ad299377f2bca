import os
import sys
from pathlib import Path

with open(os.environ["SCRATCH"], "a") as trace:
    print("script", file=trace)
Path(sys.argv[1]).write_text("script\n")
