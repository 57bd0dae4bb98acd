import ctypes
import logging
import os
import time

import models

ctypes.CDLL("libsolve.so.1")
logging.FileHandler(os.path.join(os.environ.get("RESULTS", "/var/log/service"), "log"))
print("ready", models.SIZE, flush=True)
time.sleep(600)
