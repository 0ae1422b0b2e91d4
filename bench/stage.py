"""What a load works with: a real pool, simulated machines for it, and a place for its figures."""

import shutil
from pathlib import Path

from fleet import Fleet
from harness import Pool

HEAD = "DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD\n"


class Stage:
    def __init__(self, root: Path, build: Path, share: float) -> None:
        self.share = share
        self.build = build
        self.missed: list[str] = []
        programs = root / "programs"
        shutil.copytree(build / "bin", programs, symlinks=True)
        shutil.copy(build / "bench" / "kuntur-simulator", programs)
        self.pool = Pool(root, programs, HEAD)
        self.fleet = Fleet(self.pool)

    def sized(self, whole: int) -> int:
        return max(1, round(whole * self.share))

    def figure(self, name: str, value: float, unit: str, at_most: float | None = None,
               at_least: float | None = None) -> None:
        is_short = (at_most is not None and value > at_most) or (at_least is not None and value < at_least)
        target = f"at most {at_most:,g}" if at_most is not None else f"at least {at_least:,g}" if at_least else ""
        shown = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        print(f"  {name:<52} {shown:>10} {unit:<9} {target}{'  MISSED' if is_short else ''}", flush=True)
        if is_short:
            self.missed.append(name)

    def finish(self) -> None:
        self.fleet.stop()
        faults = self.pool.finish()
        if faults:
            raise RuntimeError("\n".join(faults))
