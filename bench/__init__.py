"""Times Eigenserve through HTTP beside its peers in process. Run: python -m bench --help."""

import os

# MKL's idle threads would otherwise spin on the cores that the server needs. It reads this on import.
os.environ.setdefault("KMP_BLOCKTIME", "5")
