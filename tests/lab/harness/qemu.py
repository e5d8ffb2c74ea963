# SPDX-License-Identifier: MIT
"""One boot of one machine, under software emulation and with no network."""

import os
import select
import sys
import time
from subprocess import PIPE, Popen

from common import LabError
from machines import BAR_SIZE, DEVICES, DISK_BYTES, MACHINES

BOOT_DEADLINE_SECONDS = 1200
SILENCE_DEADLINE_SECONDS = 300
CONSOLE_TAIL_LINES = 60
KERNEL_ARGUMENTS = (
    "console=ttyS0 quiet loglevel=5 panic=-1 oops=panic mitigations=off no_timer_check "
    "tsc=reliable cryptomgr.notests"
)


def escaped(path):
    return str(path).replace(",", ",,")


def command_line(machine, kernel, image, exchange, disk):
    share = "local,security_model=none,multidevs=remap"
    options = [
        ("-machine", "q35,sata=off,smbus=off"),
        ("-accel", "tcg"),
        ("-cpu", "Nehalem"),
        ("-smp", "2"),
        ("-m", "1536M"),
        ("-display", "none"),
        ("-nic", "none"),
        ("-kernel", kernel.image),
        ("-initrd", image),
        ("-append", f"{KERNEL_ARGUMENTS} {MACHINES[machine]} INTEROP_LAB_MACHINE={machine}"),
        ("-chardev", f"file,id=console,path={escaped(exchange)}/console.log"),
        ("-serial", "chardev:console"),
        ("-drive", f"id=disk,if=none,format=raw,cache=unsafe,file={escaped(disk)}"),
        ("-object", f"memory-backend-ram,id=bar,size={BAR_SIZE}"),
        *(("-device", device) for device in DEVICES),
        ("-fsdev", f"{share},id=host,path=/,readonly=on"),
        ("-device", "virtio-9p-pci,fsdev=host,mount_tag=host,bus=pcie.0,addr=1c.0"),
        ("-fsdev", f"{share},id=out,path={escaped(exchange)}"),
        ("-device", "virtio-9p-pci,fsdev=out,mount_tag=out,bus=pcie.0,addr=1d.0"),
        ("-device", "virtio-serial-pci,bus=pcie.0,addr=1e.0"),
        ("-chardev", "stdio,id=output,signal=off"),
        ("-device", "virtserialport,chardev=output,nr=1"),
    ]
    words = [str(word) for option in options for word in option]
    return ["qemu-system-x86_64", "-nodefaults", "-no-user-config", "-no-reboot", *words]


def relay(output):
    """Copies the guest's output to ours until it ends."""
    deadline = time.monotonic() + BOOT_DEADLINE_SECONDS
    while time.monotonic() < deadline:
        if not select.select([output], [], [], SILENCE_DEADLINE_SECONDS)[0]:
            raise LabError(f"the guest said nothing for {SILENCE_DEADLINE_SECONDS} s")
        data = os.read(output.fileno(), 65536)
        if not data:
            return
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    raise LabError(f"the guest ran for more than {BOOT_DEADLINE_SECONDS} s")


def console_tail(exchange):
    lines = ["the last words of the guest's console and of QEMU:"]
    for log in sorted(exchange.glob("*.log")):
        tail = log.read_text(errors="replace").splitlines()[-CONSOLE_TAIL_LINES:]
        lines += [f"  {log.stem}: {line}" for line in tail]
    return "\n".join(lines)


def boot(machine, kernel, image, exchange, script):
    """Runs a bash script as root and returns its status. `exchange` is the guest's /lab/out."""
    (exchange / "script").write_text(script + "\n")
    disk = image.with_name(f"{machine}.disk")
    with disk.open("wb") as file:
        file.truncate(DISK_BYTES)
    # QEMU must not outlive us, even if we are killed.
    command = ["setpriv", "--pdeathsig=KILL", *command_line(machine, kernel, image, exchange, disk)]
    with (
        (exchange / "qemu.log").open("w") as log,
        Popen(command, stdin=PIPE, stdout=PIPE, stderr=log) as qemu,
    ):
        try:
            relay(qemu.stdout)
        except LabError as error:
            raise LabError(f"{error}; {console_tail(exchange)}") from error
        finally:
            qemu.kill()
    try:
        return int((exchange / "status").read_text())
    except (OSError, ValueError):
        raise LabError(f"the guest ended with no result; {console_tail(exchange)}") from None
