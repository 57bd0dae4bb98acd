"""The test by drift. It builds on the modules of the test by mutation, which this makes importable."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "mutation"))
