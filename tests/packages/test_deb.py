"""The Debian packages, installed by apt in a fresh tree."""

from trees import check_demo


def test_the_demo_runs(tree, debs):
    tree.add(*debs.glob("kuntur_*.deb"))
    tree.apt("install /srv/*.deb")
    check_demo(tree.sh("/usr/share/kuntur/examples/demo", user="user"))
