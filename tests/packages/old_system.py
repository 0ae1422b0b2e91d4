"""A system as old as Rocky 8: its glibc 2.28, BusyBox and no other library, and only the system calls of Linux 4.18."""

import ctypes
import errno
import shutil
import struct

from trees import SOURCE, Tree, run

SYSROOT = SOURCE / "build-tarball/tools/x86_64-conda-linux-gnu/sysroot"
LAST_CALL = 334  # rseq, on x86-64
ACCOUNTS = {"root": 0, "kuntur": 900, "user": 1000, "nobody": 65534}


def refuse_newer_calls():
    """Has them fail with ENOSYS, in this process and all that it starts."""
    load, jump_if_greater, answer = 0x20, 0x25, 0x06
    steps = [(load, 0, 0, 0), (jump_if_greater, 0, 1, LAST_CALL), (answer, 0, 0, 0x50000 | errno.ENOSYS),
             (answer, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    set_seccomp, with_filter = 22, ctypes.c_ulong(2)
    libc = ctypes.CDLL(None, use_errno=True)
    assert libc.prctl(set_seccomp, with_filter, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
    assert libc.syscall(LAST_CALL + 103, 0, 0, 0, 0) < 0 and ctypes.get_errno() == errno.ENOSYS  # openat2


def pack(archive):
    root = archive.with_name("root")
    run("mkdir", "-p", *(root / name for name in "dev etc mnt opt proc root run srv tmp usr/bin var home/user".split()))
    run("cp", "-a", SYSROOT / "lib64", root)
    run("cp", "-a", "--parents", "usr/lib/locale/C.utf8", root, cwd=SYSROOT)
    shutil.copy(shutil.which("busybox"), root / "usr/bin")
    run("chroot", root, "/usr/bin/busybox", "--install", "-s", "/usr/bin")
    (root / "bin").symlink_to("usr/bin")
    for name, text in {
        "passwd": "".join(f"{name}:x:{number}:{number}::{home(name)}:/bin/sh\n" for name, number in ACCOUNTS.items()),
        "group": "".join(f"{name}:x:{number}:\n" for name, number in ACCOUNTS.items()),
        "hosts": "127.0.0.1 localhost\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    }.items():
        (root / "etc" / name).write_text(text)
    run("sh", "-ec", "chmod -R a+rX . && chmod 700 root && chmod 1777 tmp && chown 1000:1000 home/user", cwd=root)
    run("tar", "-cf", archive, ".", cwd=root)


def home(user):
    return "/root" if user == "root" else f"/home/{user}"


class OldSystem(Tree):
    def unpack(self, tarball, folder):
        """Leaves it read-only, and on the PATH."""
        self.add(tarball)
        self.prefix = folder
        self.sh(f"""
            mkdir '{folder}' && tar -xzf /srv/*.tar.gz -C '{folder}' --strip-components=1
            mount --bind '{folder}' '{folder}' && mount -o remount,bind,ro '{folder}'
        """)

    def start(self, script, user="root"):
        """The command and the options that run a script in the user's home."""
        number = ACCOUNTS[user]
        command = [shutil.which("nsenter"), f"--target={self.first}", "--mount", "--pid", "--net", f"--setuid={number}",
                   f"--setgid={number}", "/bin/sh", "-eu", "-o", "pipefail", "-c", f"cd\n{script}"]
        variables = {"PATH": f"{self.prefix}/bin:/usr/bin", "HOME": home(user), "LANG": "C.UTF-8"}
        return command, {"env": variables, "preexec_fn": refuse_newer_calls}

    def sh(self, script, user="root", check=True):
        command, options = self.start(script, user)
        return run(*command, check=check, **options)
