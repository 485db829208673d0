"""usage: launch.py CAP OUTPUT COMMAND...    Prints the command's seconds, peak memory and exit code.

A process inherits the peak memory of the one that starts it, so commands are started from this small one.
"""

import os
import signal
import sys
import time

cap, output, *command = sys.argv[1:]
descriptor = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
start = time.perf_counter()
child = os.posix_spawn(command[0], command, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, descriptor, 1)])
signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGALRM))
signal.setitimer(signal.ITIMER_REAL, float(cap))
_, status, usage = os.wait4(child, 0)
signal.alarm(0)
print(time.perf_counter() - start, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
