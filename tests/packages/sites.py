"""What a site does with an installed package, whatever its kind. Only the command `kuntur` is used."""

from harness import eventually

CONFIGURATION = """\
CONDOR_HOST = 127.0.0.1
NETWORK_INTERFACE = 127.0.0.1
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD
NUM_CPUS = 4
MEMORY = 8192
"""

WORK = r"""
cat >job <<'END'
#!/bin/sh
echo $1 >>/home/user/starts
until test -e /home/user/go; do sleep 0.1; done
echo $1 as $(id -un)
END
chmod +x job && : >starts
printf '%s\n' 'executable = job' 'arguments = $(name)' 'output = $(name).out' 'should_transfer_files = yes' >job.sub
{ cat job.sub && echo queue; } >node.sub
printf '%s\n' 'JOB a node.sub' 'JOB b node.sub' 'VARS ALL_NODES name="$(JOB)"' 'PARENT a CHILD b' >flow.dag
kuntur submit_dag flow.dag
"""


def start_pool(tree):
    (tree.root / "etc/kuntur/kuntur.conf").write_text(CONFIGURATION)
    tree.sh("chmod 644 /etc/kuntur/kuntur.conf && kuntur up")


def check_upgrade(tree, upgrade):
    """Runs the script `upgrade` while jobs run and wait, and a DAG is half done."""

    def user(script):
        return tree.sh(script, user="user").splitlines()

    def daemons():
        links = tree.sh("readlink /proc/[0-9]*/exe | grep -E 'kuntur-(access|execute|manager)'", check=False)
        return sorted(link.removeprefix("/usr/libexec/kuntur/kuntur-") for link in links.splitlines())

    start_pool(tree)
    user(WORK)
    eventually(lambda: user("cat starts"), ["a"])
    user("kuntur submit job.sub -queue name in 1 2 3 4 5")
    eventually(lambda: len(user("cat starts")), 4)

    tree.sh(upgrade)
    eventually(daemons, ["access (deleted)", "execute (deleted)", "manager (deleted)"])
    user("kuntur submit job.sub -queue name in 6")
    tree.sh("kuntur restart")  # which is left to the administrator where there is no systemd
    eventually(daemons, ["access", "execute", "manager"])

    user("touch go")
    eventually(lambda: user("kuntur q -af ClusterId ProcId JobStatus HoldReason"), [])
    names = list("123456ab")
    assert user("sort starts") == names
    assert user("cat ?.out") == [f"{name} as user" for name in names]
    assert user("kuntur history -af ExitCode NumJobStarts") == ["0 1"] * (len(names) + 1)
    assert tree.sh("stat -c %U /var/lib/kuntur/spool/queue.db") == "kuntur\n"


def leftovers(tree):
    """What the packages have left beneath /usr."""
    return tree.sh(r"find /usr -name '*kuntur*' -o -name '*condor*' -o -name 'classad_*'").split()
