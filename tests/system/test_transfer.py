"""Files and event logs of real jobs, on the access point's own host and on a machine across TLS."""

import random
import re
import signal

import pytest

from harness import send_signal
from jobs import NO_MACHINE, hold_of
from transfers import TRANSFERS, events, run, tree


def test_files_arrive_flat_and_directories_whole(site):
    for name in ("deep/er/flat.txt", "whole/sub/kept.txt", "contents/loose.txt", "été 1.txt", "unlisted.txt"):
        site.write(name, "x")
    site.write("stdin", "from stdin\n")
    run(
        site,
        "cat; find . -name '*.txt' | LC_ALL=C sort; echo trouble >&2",
        "transfer_input_files = deep/er/flat.txt, whole, contents/, été 1.txt\n"
        "input = stdin\noutput = out\nerror = err",
    )
    names = ["./flat.txt", "./loose.txt", "./whole/sub/kept.txt", "./été 1.txt"]
    assert site.read("out").splitlines() == ["from stdin", *names]
    assert site.read("err") == "trouble\n"


def test_large_files_go_both_ways_intact_and_are_counted(site):
    contents = random.Random(1).randbytes(3_000_001)
    site.write("big", contents)
    ad = run(site, "cp big copy", "transfer_input_files = big")
    assert site.path("copy").read_bytes() == contents
    assert ad["BytesRecvd"] == len(contents) + site.path("job").stat().st_size
    assert ad["BytesSent"] == len(contents)


def test_new_and_changed_files_come_back(site):
    site.write("in/changed", "old")
    site.write("in/untouched", "old")
    run(
        site,
        "printf new >changed; : >empty; cp job tool; mkdir sub; : >sub/lost; exit 3",
        "transfer_input_files = in/changed, in/untouched",
    )
    assert tree(site) == {"in/changed", "in/untouched", "changed", "empty", "tool"}
    assert (site.read("changed"), site.read("in/changed")) == ("new", "old")
    assert site.path("tool").stat().st_mode & 0o100


def test_a_list_picks_and_remaps_rename(site):
    run(
        site,
        "mkdir -p plots/small tables; touch summary junk plots/small/a tables/t",
        'transfer_output_files = summary, plots, tables/\ntransfer_output_remaps = "summary = results/$(Cluster)"',
    )
    assert tree(site) == {"results/1", "plots/small/a", "t"}


def test_relative_paths_can_be_preserved(site):
    site.write("data/a/obs", "rain")
    run(
        site,
        "mkdir -p report/final; cp data/a/obs report/final/all",
        "preserve_relative_paths = true\ntransfer_input_files = data/a/obs\ntransfer_output_files = report/final/all",
    )
    assert site.read("report/final/all") == "rain"


def test_a_missing_input_holds_the_job_until_it_is_repaired(site):
    site.script("job", "cat data")
    data = site.write("data", "")
    cluster = site.submit(TRANSFERS + "transfer_input_files = data\noutput = out\nhold = true\nqueue")
    data.unlink()
    site.run("condor_release", cluster)
    code, subcode, reason = hold_of(site, cluster)
    assert (code, subcode) == (13, 2) and str(data) in reason
    site.write("data", "repaired")
    site.run("condor_release", cluster)
    site.wait_done(cluster)
    assert site.read("out") == "repaired"


def test_a_missing_output_holds_the_job_and_the_rest_comes_back(site):
    site.script("job", "touch made")
    code, subcode, reason = hold_of(site, site.submit(TRANSFERS + "transfer_output_files = never, made\nqueue"))
    assert (code, subcode) == (12, 2) and "never" in reason
    assert tree(site) == {"made"}
    site.eventually(lambda: "\tCode 12 Subcode 2\n" in site.read("log"))


def test_output_past_its_limit_holds_the_job(pool):
    pool.script("job", "head -c 2000000 /dev/zero >big")
    assert hold_of(pool, pool.submit(TRANSFERS + "max_transfer_output_mb = 1\nqueue"))[0] == 33
    assert tree(pool) == set()


@pytest.mark.parametrize("should", ["NO", "IF_NEEDED"])
def test_on_a_shared_file_system_the_job_runs_in_its_directory(site, should):
    site.script("job", "pwd; mkdir sub; touch sub/kept")
    site.wait_done(site.submit(f"executable = job\nshould_transfer_files = {should}\noutput = out\nqueue"))
    assert site.read("out") == f"{site.dir}\n"
    assert tree(site) == {"out", "sub/kept"}


@NO_MACHINE
def test_files_move_when_the_machine_has_another_file_system(pool):
    pool.add_machine("far", "FILESYSTEM_DOMAIN = far")
    pool.script("job", "pwd")
    pool.wait_done(pool.submit("executable = job\noutput = out\nqueue"))
    assert pool.read("out").startswith(f"{pool.root}/far/execute/")


def test_each_of_many_jobs_has_its_own_output_and_its_events_in_order(site):
    site.script("job", 'echo "$1" >"result.$1"')
    site.submit(TRANSFERS + "arguments = $(Process)\nqueue 40")
    site.run("condor_wait", "log")
    assert {name: site.read(name) for name in tree(site)} == {f"result.{n}": f"{n}\n" for n in range(40)}
    for n in range(40):
        assert re.findall(rf"^(00[015]) \(001\.{n:03}\.", site.read("log"), re.M) == ["000", "001", "005"]


def test_a_killed_agent_loses_no_event(pool):
    pool.script("job", f"until [ -e {pool.path('go')} ]; do sleep 0.05; done; touch result")
    cluster = pool.submit(TRANSFERS + "queue")
    pool.eventually(lambda: "001" in events(pool))
    for pid in pool.eventually(lambda: pool.pids("agent")):
        send_signal(pid, signal.SIGKILL)
    pool.write("go", "")
    pool.wait_done(cluster)
    assert [event for event in events(pool) if event in ("000", "001", "005")] == ["000", "001", "005"]
    assert tree(pool) == {"go", "result"}
