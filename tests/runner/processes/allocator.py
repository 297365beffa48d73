"""A worker's service that holds a known amount of memory."""

import os
import subprocess
import sys
import time

import psutil


class Allocator:
    def __init__(self):
        self._blocks = []

    def get_resident_bytes(self):
        return psutil.Process().memory_info().rss

    def allocate(self, byte_count):
        self._blocks.append(b"x" * byte_count)
        time.sleep(0.1)  # for the parent to take a sample
        return os.getpid()

    def allocate_in_child(self, byte_count):
        code = f"import time; block = b'x' * {byte_count}; time.sleep(600)"
        subprocess.run([sys.executable, "-c", code])
