import os
import tempfile

# Check the IR after every pass, and let a fault in the specialiser fail the test instead of falling back.
os.environ["SSAGRAD_VERIFY"] = "1"
os.environ.setdefault("SSAGRAD_CACHE", tempfile.mkdtemp(prefix="ssagrad-tests-"))
