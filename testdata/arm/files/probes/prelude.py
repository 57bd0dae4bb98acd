# Runs before each probe. Without a binfmt handler, a child process has to be given to QEMU too.
import os
import subprocess
import sys

QEMU = [f"/proc/{os.getpid()}/fd/{sys.argv[1]}", "-cpu", sys.argv[2]]


class Emulated(subprocess.Popen):
    def __init__(self, args, *rest, **options):
        super().__init__(args if isinstance(args, str) else [*QEMU, *args], *rest, **options)


subprocess.Popen = Emulated
