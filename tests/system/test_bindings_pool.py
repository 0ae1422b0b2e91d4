"""HTCondor's own clients and the pool: queries, advertising, priorities, draining, and the job ads that they build."""

import pytest

from harness import eventually
from jobs import SLEEPER


def test_condor_status(pool, real):
    pool.add_machine("node")
    pool.wait_status(pool.submit(SLEEPER + 'requirements = Machine == "main"\nshould_transfer_files = no\nqueue'), 2)
    slots = ["slot1@main", "slot1_1@main", "slot1@node"]
    eventually(lambda: sorted(real.lines("condor_status", "-af", "Name")), sorted(slots))
    assert real.lines("condor_status", "-claimed", "-af", "Name", "Cpus * 2") == ["slot1_1@main 2"]
    assert len(real.lines("condor_status", "-limit", "2", "-af", "Name")) == 2
    assert real.lines("condor_status", "-startd", "-af", "MyType", "Name") == ["StartD main", "StartD node"]
    assert real.lines("condor_status", "-direct", "slot1@node", "-af", "Name") == ["slot1@node"]
    for kind in ("-schedd", "-negotiator", "-collector"):
        assert real.lines("condor_status", kind, "-af", "Name") == ["main"]
    eventually(lambda: real.lines("condor_status", "-run", "-af", "Name"), ["main"])
    both = real.lines("condor_status", "-multiple", "Scheduler,DaemonMaster", "-af", "MyType")
    assert sorted(both) == ["DaemonMaster", "DaemonMaster", "Scheduler"]

    def compact():
        rows = [line.split() for line in real.lines("condor_status", "-compact")]
        return [row[2:4] + row[-1:] for row in rows if row[:1] == ["main"]]

    eventually(compact, [["1", "4", "0.12"]])


@pytest.mark.parametrize("v1", [False, True])
def test_advertised_ads_are_listed_and_nothing_more(pool, real, v1):
    real.python("""
        def ad(kind, name, **more):
            return classad.ClassAd({"MyType": kind, "Name": name, "MyAddress": "<127.0.0.1:1>", **more})
        pool = htcondor.Collector()
        pool.advertise([ad("Beacon", "a", Level=1), ad("Beacon", "b", Level=2), ad("Beacon", "c", ClassAdLifetime=0)])
        roomy = dict(Cpus=64, Memory=10**6, Requirements=True, State="Unclaimed", Activity="Idle")
        pool.advertise([ad("Machine", "slot1@" + host, **roomy) for host in ("main", "ghost")], "UPDATE_STARTD_AD")
        """, v1=v1)
    eventually(lambda: real.lines("condor_status", "-generic", "-af", "Name", "Level"), ["a 1", "b 2"])
    eventually(lambda: sorted(pool.lines("condor_status", "-af", "Name", "Cpus")), ["slot1@ghost 64", "slot1@main 4"])
    job = pool.submit("executable = /bin/true\nrank = Cpus\n+Requirements = true\nqueue")
    assert pool.wait_done(job)[0]["LastRemoteHost"].endswith("@main")
    wide = pool.submit("executable = /bin/true\n+Requirements = TARGET.Cpus == 64\nqueue")
    eventually(lambda: "no machine meets" in pool.run("kuntur", "why", wide, check=False).stdout)

    real.python("""
        def query(kind, text):
            return classad.ClassAd({"MyType": "Query", "TargetType": kind, "Requirements": classad.ExprTree(text)})
        htcondor.Collector().advertise([query("Beacon", "Level > 1")], "INVALIDATE_ADS_GENERIC")
        htcondor.Collector().advertise([query("Machine", "true")], "INVALIDATE_STARTD_ADS")
        """, v1=v1)
    eventually(lambda: real.lines("condor_status", "-generic", "-af", "Name"), ["a"])
    eventually(lambda: pool.lines("condor_status", "-constraint", "PartitionableSlot || Cpus > 4", "-af", "Name"),
               ["slot1@main"])


def test_priorities(pool, real):
    def account(*names):
        return pool.lines("condor_userprio", "-allusers", "-constraint", 'Name == "ada@localhost"', "-af", *names)

    real.run("condor_userprio", "-setfactor", "ada@localhost", "1")
    assert account("PriorityFactor") == ["1.0"]
    for option, value in (("-setprio", 30), ("-setceiling", 7), ("-setfloor", 2), ("-setaccum", 60), ("-setbegin", 9)):
        real.run("condor_userprio", option, "ada@localhost", value)
    figures = ("round(Priority)", "Ceiling", "Floor", "WeightedAccumulatedUsage", "BeginUsageTime")
    eventually(lambda: account(*figures), ["30 7 2 60.0 9"])
    for how in ("-collector", "-negotiator", "-grouprollup"):
        assert "ada@localhost" in real.run("condor_userprio", "-allusers", how).stdout

    assert account("NegotiatorName") == ["main"]
    pool.wait_status(pool.submit(SLEEPER + "should_transfer_files = no\nqueue"), 2)
    eventually(lambda: real.python("""
        import getpass
        negotiator = htcondor.Negotiator(htcondor.Collector().locateAll(htcondor.DaemonType.Negotiator)[0])
        print(*[slot["Name"] for slot in negotiator.getResourceUsage(getpass.getuser() + "@localhost")])
        print(*[ad["Ceiling"] for ad in negotiator.getPriorities() if ad["Name"] == "ada@localhost"])
        """), ["slot1_1@main", "7"])
    real.run("condor_userprio", "-resetall")
    eventually(lambda: account("WeightedAccumulatedUsage"), ["0.0"])
    real.run("condor_userprio", "-delete", "ada@localhost")
    eventually(lambda: account("Name"), [])


def test_a_drain_reaches_the_machine_that_is_named(pool, real):
    def states():
        return sorted(pool.lines("condor_status", "-af", "Machine", "State", "DrainReason"))

    pool.add_machine("far_node")
    assert "not true of slot1@far_node" in real.refused("condor_drain", "-check", "Cpus > 99", "slot1@far_node")
    real.run("condor_drain", "-fast", "-reason", "new disk", "slot1@far_node")
    eventually(states, ["far_node Drained new disk", "main Unclaimed undefined"])
    real.refused("condor_drain", "-cancel", "-request-id", "1234", "slot1@far_node")
    real.run("condor_drain", "-cancel", "slot1@far_node")
    eventually(states, ["far_node Unclaimed undefined", "main Unclaimed undefined"])


def test_a_reader_changes_nothing(pool, real):
    env = real.only_token("reader", pool.token("ada"))
    assert real.lines("condor_status", "-af", "Name", env=env) == ["slot1@main"]
    real.refused("condor_userprio", "-setfactor", "ada@localhost", "1", env=env)
    real.refused("condor_drain", "slot1@main", env=env)
    real.python("""
        try:
            htcondor.Collector().advertise([classad.ClassAd({"MyType": "Beacon", "Name": "a"})])
        except htcondor.HTCondorException:
            pass
        """, env=env)
    assert real.lines("condor_status", "-generic", "-af", "Name") == []


@pytest.mark.parametrize("v1", [False, True])
def test_ads_built_by_htcondor_match_and_run(pool, real, v1):
    pool.script("cat.sh", 'cat "$@"\n')
    pool.script("twice.sh", "[ -e state ] && exec cat state\necho resumed >state\nexit 85\n")
    pool.write("in", "text\n")
    said = real.python("""
        import os, time
        schedd = htcondor.Schedd()
        def submit(name, **commands):
            usual = dict(executable="cat.sh", arguments="in", output=name + ".out")
            schedd.submit(htcondor.Submit({**usual, **commands}))
        moved = dict(should_transfer_files="yes", transfer_input_files="in")
        submit("encrypted", **moved, encrypt_input_files="in", preserve_relative_paths="true")
        submit("url", should_transfer_files="yes", transfer_input_files="file://" + os.path.abspath("in"))
        submit("resumed", **moved, executable="twice.sh", checkpoint_exit_code="85", transfer_checkpoint_files="state")
        submit("deferred", deferral_time=str(int(time.time()) + 2), deferral_window="600")
        submit("scheduler", universe="scheduler")
        submit("local", universe="local", deferral_time=str(int(time.time())), deferral_window="600")
        try:
            submit("xml", log="log", log_xml="true")
        except Exception as error:
            print(error, error.__cause__)
        """, v1=v1)
    assert "log_xml is not supported" in "".join(said)
    eventually(pool.jobs, [])
    for name in ("encrypted", "url", "deferred", "local", "scheduler"):
        assert pool.read(f"{name}.out") == "text\n", name
    assert pool.read("resumed.out") == "resumed\n"
    assert not any("DeferralTime" in line for line in pool.lines("condor_history", "-af:r", "Requirements"))


def test_an_image_that_is_a_folder_travels_whole(pool, real):
    pool.write("box/file", "")
    pool.write("box.sub", "executable = /bin/true\ncontainer_image = box/\nhold = true\nqueue\n")
    real.run("condor_submit", "box.sub")
    assert pool.lines("condor_q", "-af", "ContainerImage", "TransferInput") == ["box box"]
