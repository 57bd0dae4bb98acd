import getpass
import os
import tempfile
import time

import models

if os.environ.get("MODE") == "scratch":
    print(tempfile.mkdtemp())
print("ready", getpass.getuser(), models.SIZE, flush=True)
time.sleep(600)
