"""The README's way in, on a Debian that has nothing but git."""

from trees import SOURCE, check_demo, run


def test_a_clone_runs_the_demo_and_so_does_its_installation(tree):
    run("git", "init", "--bare", "--initial-branch=main", tree.root / "srv/kuntur.git")
    run("git", "-C", tree.root / "srv/kuntur.git", "fetch", "--depth=1", "--update-shallow", SOURCE, "HEAD:main")
    tree.apt("install git")
    check_demo(tree.sh("git clone file:///srv/kuntur.git && cd kuntur && scripts/demo", online=True))
    tree.sh("cmake --install kuntur/build --prefix /opt/kuntur --strip && rm -r kuntur /srv/kuntur.git")
    check_demo(tree.sh("/opt/kuntur/share/kuntur/examples/demo", user="user"))
