"""Install gensim into this Python environment: `python -m providers.install_gensim`.

gensim 4.4.0 has no wheel for Python 3.14, and the C files in its source archive do not compile there. Those in its
wheel for Python 3.13 come from a newer Cython and do compile, so the build uses them. Cython cannot regenerate the
files, because the archive lacks `fastss.pyx`.
"""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from providers.cache import get_cache_directory

INSTALL_COMMAND = shlex.join([sys.executable, "-m", "providers.install_gensim"])
VERSION = "4.4.0"
WHEEL_PYTHON_VERSION = "3.13"
COMPILER_FLAGS = "-O0 -g0 -w"
"""LDA spends its time in NumPy, so optimizing the extensions would only slow the build."""


def run_pip(work_directory: Path, *arguments: str | Path) -> None:
    """Run the pip of the temporary environment in `work_directory`. Environments that uv creates have none."""
    command = [work_directory / "venv/bin/pip", "--disable-pip-version-check", *arguments]
    environment = os.environ | {"CFLAGS": COMPILER_FLAGS, "CXXFLAGS": COMPILER_FLAGS}
    subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def check_compilers() -> None:
    """Exit with a message if the C or the C++ compiler that builds extensions is missing."""
    commands = [os.environ.get(variable) or sysconfig.get_config_var(variable) for variable in ("CC", "CXX")]
    programs = [command.split()[0] for command in commands]
    if not all(shutil.which(program) for program in programs):
        sys.exit(f"Building gensim needs {' and '.join(programs)}. Install them, then run `{INSTALL_COMMAND}`.")


def build_wheel(work_directory: Path, output_directory: Path) -> None:
    """Build gensim from its source archive, with the C and C++ files of its wheel for `WHEEL_PYTHON_VERSION`."""
    download = ["download", "--no-deps", "--dest", str(work_directory), f"gensim=={VERSION}"]
    run_pip(work_directory, *download, "--no-binary", "gensim")
    run_pip(work_directory, *download, "--only-binary", "gensim", "--python-version", WHEEL_PYTHON_VERSION)
    shutil.unpack_archive(work_directory / f"gensim-{VERSION}.tar.gz", work_directory)
    source_directory = work_directory / f"gensim-{VERSION}"
    with ZipFile(next(work_directory.glob("gensim-*.whl"))) as published_wheel:
        source_names = [name for name in published_wheel.namelist() if name.endswith((".c", ".cpp"))]
        published_wheel.extractall(source_directory, source_names)
    with (source_directory / "setup.cfg").open("a") as configuration:
        configuration.write(f"\n[build_ext]\nparallel = {os.process_cpu_count()}\n")
    run_pip(work_directory, "wheel", "--no-deps", "--wheel-dir", output_directory, source_directory)


def install_gensim(work_directory: Path) -> None:
    """Install a published wheel, else the one in the cache, else a new build."""
    venv.create(work_directory / "venv", with_pip=True, symlinks=True)
    wheel_directory = get_cache_directory() / "wheels"
    wheel_directory.mkdir(exist_ok=True)
    install = ["--python", sys.executable, "install", "--no-compile", "--only-binary", "gensim", f"gensim>={VERSION}"]
    for options in ([], ["--find-links", str(wheel_directory)]):
        try:
            return run_pip(work_directory, *install, *options)
        except subprocess.CalledProcessError:
            continue
    check_compilers()
    print("Building gensim, which has no wheel for this Python. The result is cached.", file=sys.stderr)
    build_wheel(work_directory, wheel_directory)
    return run_pip(work_directory, *install, "--find-links", wheel_directory)


def main() -> None:
    if find_spec("gensim"):
        return
    with TemporaryDirectory(prefix="clearsense-gensim-") as work_directory:
        try:
            install_gensim(Path(work_directory))
        except subprocess.CalledProcessError as error:
            sys.exit(f"{error.output}\ngensim could not be installed. pip's output is above.")


if __name__ == "__main__":
    main()
