"""Boots Debian's arm64 kernel under QEMU, with no network or disk, and runs commands in it."""
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD

SYSROOT = Path(os.environ["WHYSTALL_SYSROOT"]).resolve()
PROGRAMS = [BUILD / "whystall", BUILD / "whystall-static", BUILD / "programs/loops",
            SYSROOT / "usr/bin/perf", SYSROOT / "bin/busybox"]
START = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin HOME=/tmp
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs devtmpfs /dev
echo 'nobody:x:65534:65534::/tmp:/bin/sh' >/etc/passwd
cd /tmp
# QEMU's CPUs share one clock, so work on one would show as stolen time on the other.
taskset -p 2 $$ >/dev/null
"""


@dataclass
class Outcome:
    status: int
    output: str


def libraries(program: Path, found: dict[str, Path]) -> dict[str, Path]:
    """Adds what `program` loads, by name, and what those load."""
    table = subprocess.check_output(["aarch64-linux-gnu-readelf", "-d", program], text=True,
                                    env={**os.environ, "LC_ALL": "C"})
    for name in re.findall(r"\(NEEDED\).*\[(.*)\]", table):
        if name not in found:
            found[name] = next(SYSROOT.glob(f"**/lib/aarch64-linux-gnu/{name}"))
            libraries(found[name], found)
    return found


def fill(root: Path, commands: dict[str, str], files: dict[str, str]) -> None:
    for folder in "bin", "lib", "proc", "sys", "dev", "etc", "tmp":
        (root / folder).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    found = {"libpfm.so.4": SYSROOT / "usr/lib/aarch64-linux-gnu/libpfm.so.4"}
    for program in PROGRAMS:
        shutil.copy(program, root / "bin")
        libraries(program, found)
    for name, path in found.items():
        shutil.copy(path, root / "lib" / name)
    script = START + "".join(f"echo '@@ {name}'; ({command}) >out 2>&1; s=$?; cat out; "
                             'echo "@@ status $s"\n' for name, command in commands.items())
    for name, text in {**files, "init": script + "poweroff -f\n"}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    for path in root, *root.rglob("*"):
        path.chmod(path.stat().st_mode | 0o755)


def run(commands: dict[str, str], files: dict[str, str]) -> dict[str, Outcome]:
    """Runs the shell commands in one boot. Time in the guest is its count of instructions."""
    with tempfile.TemporaryDirectory() as folder:
        root, archive = Path(folder, "root"), Path(folder, "initramfs")
        fill(root, commands, files)
        names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
        archive.write_bytes(subprocess.check_output(
            ["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0"], cwd=root, input=names.encode()))
        console = subprocess.check_output(
            ["qemu-system-aarch64", "-M", "virt", "-accel", "tcg", "-cpu", "neoverse-n1",
             "-smp", "2", "-m", "768", "-nic", "none", "-display", "none", "-monitor", "none",
             "-serial", "stdio", "-no-reboot", "-icount", "shift=0,sleep=off",
             "-kernel", next(SYSROOT.glob("boot/vmlinuz-*")), "-initrd", archive,
             "-append", "console=ttyAMA0 quiet loglevel=1 panic=-1"],
            stdin=subprocess.DEVNULL, text=True, errors="replace", timeout=900)
    (BUILD / "guest.log").write_text(console)
    results = {name: Outcome(int(status), output) for name, output, status
               in re.findall(r"^@@ (\S+)\n(.*?)@@ status (\d+)$", console, re.S | re.M)}
    if results.keys() != commands.keys():
        raise RuntimeError(f"the guest stopped early:\n{console[-2000:]}")
    return results
