"""The README's way in, on a Debian that has nothing but git."""

import shutil

from trees import SOURCE, check_demo, run


def test_a_clone_runs_the_demo_and_so_does_its_installation(tree, tmp_path):
    run("git", "init", "--bare", "--initial-branch=main", tmp_path / "kuntur.git")
    run("git", "-C", tmp_path / "kuntur.git", "fetch", "--depth=1", SOURCE, "HEAD:main")
    shutil.copytree(tmp_path / "kuntur.git", tree.root / "srv/kuntur.git")
    tree.apt("install git")
    check_demo(tree.sh("git clone file:///srv/kuntur.git && cd kuntur && scripts/demo", online=True))
    tree.sh("cmake --install kuntur/build --prefix /opt/kuntur --strip && rm -r kuntur /srv/kuntur.git")
    check_demo(tree.sh("/opt/kuntur/share/kuntur/examples/demo", user="user"))
