"""The Debian packages, installed by apt in a fresh tree."""

import os

from sites import check_upgrade, leftovers, start_pool
from trees import SOURCE, check_demo, run


def install(tree, debs, *names, others=""):
    tree.add(*(file for name in names for file in debs.glob(f"{name}_*.deb")))
    tree.apt(f"install /srv/*.deb {others}")


def test_lintian_has_no_objection(debs):
    unofficial = "initial-upload-closes-no-bugs"  # only for a package in Debian's own archive
    run("lintian", "--allow-root", "--fail-on", "error,warning", "--suppress-tags", unofficial, *debs.iterdir())


def test_the_demo_and_a_personal_pool_run_beside_htcondor(tree, debs):
    install(tree, debs, "kuntur")
    tree.sh("mkdir /etc/condor && echo 'use ROLE : Submit' >/etc/condor/condor_config")
    assert not tree.has("/usr/bin/condor_*")
    for user in "user", "root":
        check_demo(tree.sh("/usr/share/kuntur/examples/demo", user=user))
    assert not tree.has("/tmp/*") and not tree.has("/var/lib/kuntur*")
    trial = "export KUNTUR_PERSONAL_DIR=~/kuntur && kuntur up >/dev/null && kuntur run -- echo beside"
    assert tree.sh(trial, user="user") == "beside\n"


def test_an_upgrade_neither_loses_nor_restarts_a_job(tree, debs, build, tmp_path_factory):
    install(tree, debs, "kuntur")
    newer = tmp_path_factory.mktemp("newer")
    run(SOURCE / "scripts/package-deb", build, newer, env=os.environ | {"RELEASE": "2"})
    tree.add(*newer.glob("kuntur_*.deb"))
    check_upgrade(tree, "dpkg -i /srv/kuntur_*-2_*.deb")
    assert tree.sh("dpkg --verify kuntur && dpkg-query -W kuntur").endswith("-2\n")


def test_a_program_links_against_the_libraries_and_submits(tree, debs):
    install(tree, debs, "kuntur", "kuntur-condor", "libkuntur-dev", others="gcc pkgconf")
    output = tree.sh(r"""
        cc -Wall -Werror /usr/share/kuntur/examples/library/submit.c $(pkg-config --cflags --libs kuntur-client)
        printf '%s\n' 'executable = /bin/echo' 'arguments = linked' 'output = out' 'log = log' queue >job.sub
        kuntur up >/dev/null
        ./a.out job.sub
        condor_wait -wait 60 log >/dev/null
        cat out""", user="user")
    assert output == "1\nlinked\n"


def test_removing_and_purging_keep_what_is_the_sites(tree, debs):
    enabled = "/etc/systemd/system/multi-user.target.wants/kuntur.service"
    install(tree, debs, "kuntur", "kuntur-condor")
    assert not tree.has(enabled)
    tree.sh("systemctl enable kuntur")
    start_pool(tree)
    tree.sh("condor_submit executable=/bin/true hold=true -queue 1", user="user")
    tree.sh("kuntur down")

    tree.apt("remove kuntur")
    assert leftovers(tree) == [] and tree.has(enabled)
    tree.apt("purge kuntur")
    assert tree.sh("find /etc -name '*kuntur*'").split() == ["/etc/kuntur", "/etc/kuntur/kuntur.conf"]

    install(tree, debs, "kuntur")
    assert tree.sh("kuntur up >/dev/null && kuntur q -allusers -af Owner JobStatus") == "user 5\n"
