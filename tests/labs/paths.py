"""Where the checkout and its build are."""

import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RPCSCOPE_BUILD", SOURCE / "build")).resolve()
RPCSCOPE = Path(os.environ.get("RPCSCOPE_BINARY", BUILD / "rpcscope")).resolve()
SCHEMAS = SOURCE / "docs" / "schemas"
