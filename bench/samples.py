"""Random ads and expressions, shaped like those of a real pool."""

import json
import random
from collections.abc import Sequence


class Expr(str):
    """The text of an expression, where a plain str is a string."""


Ad = dict[str, Expr | str | float | list[str]]
SITES = ["madison", "geneva", "lima", "kyoto", "accra", "perth"]
SYSTEMS = ["AlmaLinux9", "Debian12", "Ubuntu24", "Rocky8"]
USERS = [f"user{number}" for number in range(40)]
WORDS = "Job Total Last Recent Max Transfer Input Output Time Count Bytes Start Slot Monitor Self Exit Run".split()
NUMBERS = ["Cpus", "Memory", "Disk", "GPUs", "LoadAvg", "KFlops", "KeyboardIdle", "SpareMemory", "Missing"]
TEXTS = ["Name", "Machine", "Site", "OpSysAndVer", "State", "Modules"]


def literal(value: object) -> str:
    if isinstance(value, list):
        return "{" + ", ".join(map(literal, value)) + "}"
    return value if isinstance(value, Expr) else json.dumps(value)


def as_new(ad: Ad) -> str:
    return "[ " + "; ".join(f"{name} = {literal(value)}" for name, value in ad.items()) + " ]"


def as_long(ad: Ad) -> str:
    return "".join(f"{name} = {literal(value)}\n" for name, value in ad.items())


def as_json(ad: Ad) -> str:
    plain = {name: f"/Expr({value})/" if isinstance(value, Expr) else value for name, value in ad.items()}
    return json.dumps(plain).replace('"/Expr(', r'"\/Expr(').replace(')/"', r')\/"')


class Samples(random.Random):
    def one(self, *forms: str) -> str:
        return self.choice(forms)

    def some(self, clauses: Sequence[str], joint: str) -> str:
        return joint.join(self.sample(clauses, self.randint(1, min(4, len(clauses)))))

    def bookkeeping(self, count: int) -> Ad:
        """The bulk of a real ad, which no match reads."""
        def value() -> str | float:
            plain: list[str | float] = [0, self.randrange(100), self.randrange(2**31), self.random() < 0.5,
                                        round(self.uniform(0, 5000), self.randrange(7)) + 0.0, self.choice(WORDS),
                                        "/".join(self.choices(SITES + USERS, k=self.randint(2, 8)))]
            return self.choice(plain)

        names = [first + second + third for first in WORDS[:5] for second in WORDS[5:11] for third in WORDS[11:]]
        return {name: value() for name in self.sample(names, count)}

    def machine(self) -> Ad:
        site, cpus = self.choice(SITES), 2 ** self.randrange(8)
        host = f"{self.one('node', 'gpu', 'e')}{self.randrange(5000)}.{site}.example.org"
        start = [f'TARGET.Owner != "{self.choice(USERS)}"', "(KeyboardIdle > 15 * 60 || LoadAvg < 6.5)",
                 "(GPUs == 0 || TARGET.RequestGPUs > 0)", "(TARGET.MaxHours ?: 1) <= 48"]
        return {
            "Name": f"slot{self.randint(1, 64)}@{host}", "Machine": host, "Site": site, "Arch": "X86_64",
            "OpSys": "LINUX", "OpSysAndVer": self.choice(SYSTEMS), "State": self.one("Claimed", "Unclaimed", "Owner"),
            "Cpus": cpus, "Memory": cpus * self.choice([2000, 4096, 8192]), "Disk": self.randrange(10**6, 10**9),
            "GPUs": self.choice([0, 0, 0, 1, 4]), "LoadAvg": round(self.uniform(0, 8), 2),
            "KFlops": self.randrange(10**6, 10**7), "KeyboardIdle": self.randrange(4000),
            "HasFileTransfer": True, "HasSingularity": self.random() < 0.7,
            "Modules": ",".join(self.sample(WORDS, 6)), "Projects": self.sample(USERS, 5),
            "SpareMemory": Expr("Memory - Cpus * 512"), "Start": Expr(self.some(start, " && ")),
            "WithinResourceLimits": Expr("MY.Cpus > 0 && TARGET.RequestCpus <= MY.Cpus && MY.Memory > 0 && "
                                         "TARGET.RequestMemory <= MY.Memory && TARGET.RequestDisk <= MY.Disk"),
            "Requirements": Expr("Start && WithinResourceLimits"), **self.bookkeeping(self.randint(60, 140))}

    def job(self) -> Ad:
        wishes = [f'(TARGET.OpSysAndVer != "{self.choice(SYSTEMS)}")', "(TARGET.HasSingularity =?= true)",
                  f'(TARGET.Site == "{self.choice(SITES)}" || TARGET.KFlops > {self.randrange(10**7)})',
                  "(TARGET.GPUs >= RequestGPUs)", "(TARGET.Machine =!= LastMachine)", "TARGET.HasFileTransfer"]
        memory = "ifThenElse(MemoryUsage =!= undefined, MemoryUsage, (ImageSize + 1023) / 1024)"
        return {
            "Owner": self.choice(USERS), "RequestCpus": self.choice([1, 1, 2, 8]),
            "RequestGPUs": self.choice([0, 0, 0, 0, 1]), "ImageSize": self.randrange(10**7),
            "DiskUsage": self.randrange(10**7), "RequestDisk": Expr("DiskUsage"),
            "RequestMemory": 2048 if self.random() < 0.5 else Expr(memory),
            "Rank": Expr(self.one("0.0", "TARGET.KFlops / 1000", "TARGET.Memory - 100 * TARGET.LoadAvg")),
            "Requirements": Expr(f'{self.some(wishes, " && ")} && (TARGET.Arch == "X86_64") && '
                                 '(TARGET.OpSys == "LINUX") && (TARGET.Disk >= RequestDisk) && '
                                 '(TARGET.Memory >= RequestMemory)'),
            **self.bookkeeping(self.randint(40, 80))}

    def number(self, depth: int = 3) -> str:
        if depth == 0 or self.random() < 0.2:
            return self.one(*NUMBERS, str(self.randint(1, 4096)), f"{self.uniform(1, 9):.2f}")
        a, b = self.number(depth - 1), self.number(depth - 1)
        return self.one(f"{a} + {b}", f"({a} - {b})", f"{a} * {self.randint(2, 9)}", f"{a} / {self.randint(2, 99)}",
                        f"({self.condition(depth - 1)} ? {a} : {b})", f"ifThenElse(HasSingularity, {a}, {b})",
                        f"{self.one('floor', 'ceiling', 'int', 'real')}({self.choice(NUMBERS[:-1])} / 7.0)")

    def condition(self, depth: int = 3) -> str:
        if depth == 0 or self.random() < 0.2:
            return self.one(f"{self.number(min(depth, 1))} {self.one('<', '>=', '==', '!=')} {self.number(0)}",
                            f'Site {self.one("==", "!=", "=?=")} "{self.choice(SITES)}"', "HasSingularity",
                            f"isUndefined({self.choice(NUMBERS)})")
        a, b = self.condition(depth - 1), self.condition(depth - 1)
        return self.one(f"{a} && {b}", f"{a} && {b}", f"({a} || {b})", f"!({a})")

    def text(self, depth: int = 2) -> str:
        if depth == 0:
            return self.choice(TEXTS)
        a = self.text(depth - 1)
        return self.one(f'strcat({a}, "-", {self.text(depth - 1)}, Cpus)', f"toUpper({a})", f"toLower({a})",
                        f"substr({a}, {self.randrange(4)}, {self.randint(2, 12)})",
                        f'join(":", {a}, Site)', f"string(size({a}))")

    def string_call(self) -> str:
        """HTCondor has split() and the string lists in its tools, and not in its library."""
        return self.one(self.text(), self.text(1), f'member("{self.choice(USERS)}", Projects)',
                        f"strcmp({self.text(1)}, Site) < 0", f'versioncmp(OpSysAndVer, "{self.choice(SYSTEMS)}") < 0',
                        f'stricmp({self.text(0)}, "{self.choice(WORDS)}") == 0')

    def regexp_call(self) -> str:
        pattern = self.one(f"^slot{self.randint(1, 64)}@", f"({self.some(SITES, '|')})[.]example", "[a-z]+[0-9]{4}",
                           f"^(gpu|node){self.randrange(50)}.*org$", f"{self.choice(WORDS)},.*{self.choice(WORDS)}")
        subject = self.one("Name", "Machine", "Modules")
        return self.one(f'regexp("{pattern}", {subject})', f'regexp("{pattern}", {subject}, "i")',
                        f'replace("{pattern}", {subject}, "x")', f'regexps("^([a-z]+)([0-9]+)", {subject}, "\\\\2")')
