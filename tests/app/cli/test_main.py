import subprocess
import sys

HELP = """
import sys
from app.cli.main import main
try:
    main()
finally:
    print(sorted({"numpy", "pydantic"} & sys.modules.keys()))
"""


def test_nothing_heavy_loads_before_a_command_runs():
    """NumPy reads its number of threads as it loads, so `main` must be able to set that first."""
    shown = subprocess.check_output([sys.executable, "-c", HELP, "--help"], text=True)
    assert "serve" in shown
    assert shown.endswith("[]\n")
