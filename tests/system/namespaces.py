"""Hosts with networks of their own."""

import contextlib
import ipaddress
import subprocess

import pytest

from accounts import libc

CLONE_NEWNET = 0x40000000


class Network:
    """Network namespaces and cables between them. None is joined to the host's."""

    def __init__(self):
        self.holders = []

    def add(self):
        holder = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; read _"], stdin=subprocess.PIPE,
                                  stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.holders.append(holder)
        if not holder.stdout.readline():
            pytest.skip("network namespaces are not allowed here")
        self.ip(holder.pid, "link set lo up")
        return holder.pid

    @staticmethod
    def enter(namespace):
        return ["nsenter", f"--net=/proc/{namespace}/ns/net"]

    @staticmethod
    @contextlib.contextmanager
    def inside(namespace):
        """Whatever is started meanwhile lives there."""
        with open("/proc/thread-self/ns/net") as here, open(f"/proc/{namespace}/ns/net") as there:
            assert libc.setns(there.fileno(), CLONE_NEWNET) == 0
            try:
                yield
            finally:
                assert libc.setns(here.fileno(), CLONE_NEWNET) == 0

    def ip(self, namespace, *commands):
        subprocess.run([*self.enter(namespace), "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)

    def join(self, left, right, subnet):
        """The two get the first two addresses of the subnet."""
        cable = f"cable{ipaddress.ip_address(subnet).packed[3]}"
        self.ip(left, f"link add {cable} type veth peer name {cable} netns {right}")
        for number, namespace in enumerate((left, right), 1):
            address = ipaddress.ip_address(subnet) + number
            self.ip(namespace, f"addr add {address}/30 dev {cable}", f"link set {cable} up")

    def close(self):
        for holder in self.holders:
            holder.communicate()
