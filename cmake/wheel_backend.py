"""Lets pip build the Python module with CMake. Like the rest of the build, it needs Debian's packages and no others."""

import base64
import hashlib
import io
import os
import re
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path


def _build(folder: Path) -> dict[str, bytes]:
    """The wheel's files by name, but for those that describe the wheel itself."""
    build, root = folder / "build", folder / "root"
    # One compiler can take 3 GB.
    jobs = min(os.cpu_count() or 1, max(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // (3 << 30), 1))
    for arguments in (["-S", ".", "-B", build, "-G", "Ninja", "-DSOURCEFIT_TESTS=OFF", "-DSOURCEFIT_WHEEL=ON",
                       f"-DPython_EXECUTABLE={sys.executable}"],
                      ["--build", build, "--target", "sourcefit_python",
                       "--parallel", os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", jobs)],
                      ["--install", build, "--component", "python", "--strip", "--prefix", root]):
        subprocess.run(["cmake", *map(str, arguments)], check=True)
    return {str(file.relative_to(root)): file.read_bytes() for file in root.rglob("*") if file.is_file()}


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    with tempfile.TemporaryDirectory() as folder:
        files = _build(Path(folder))
    [info] = {str(Path(name).parent) for name in files if name.endswith("/METADATA")}
    python = "cp" + sysconfig.get_config_var("py_version_nodot")
    tag = f"{python}-{python}-{sysconfig.get_platform().replace('-', '_')}"
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: sourcefit\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    record = "".join(f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode()[:-1]},{len(data)}\n"
                     for name, data in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    wheel = f"{info.removesuffix('.dist-info')}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return wheel


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """The files that build_wheel needs, with the metadata that CMake would configure."""
    [(version, description)] = re.findall(r'project\(sourcefit VERSION (\S+).*?DESCRIPTION "(.*?)"',
                                          Path("CMakeLists.txt").read_text(), re.DOTALL)
    metadata = Path("src/python/METADATA.in").read_text().replace("@PROJECT_VERSION@", version)
    content = metadata.replace("@PROJECT_DESCRIPTION@", description).encode()
    root = f"sourcefit-{version}"
    with tarfile.open(Path(sdist_directory, f"{root}.tar.gz"), "w:gz", format=tarfile.PAX_FORMAT) as archive:
        for name in ("CMakeLists.txt", "LICENSE", "NOTICE.md", "README.md", "pyproject.toml", "setup.sh",
                     "cmake", "docs", "examples", "include", "meshes", "problems", "src"):
            archive.add(name, f"{root}/{name}", filter=lambda entry: None if "__pycache__" in entry.name else entry)
        entry = tarfile.TarInfo(f"{root}/PKG-INFO")
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return f"{root}.tar.gz"
