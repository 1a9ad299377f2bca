"""Every benchmark that needs no cluster, one after another. Each module also runs alone, and takes options."""

import dsl
import fan_out
import scale
import seeing
import typed
from harness import machine

if __name__ == "__main__":
    print(machine())
    fan_out.main([])
    fan_out.main(["--slots", "100000", "--only", "Make", "xargs", "--repeats", "1", "--timeout", "600"])
    for suite in (scale, dsl, typed, seeing):
        suite.main([])
