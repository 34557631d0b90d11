import subprocess
import sys


def test_the_command_line_starts_without_numpy():
    script = "import sys, phaseless.cli; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
