"""HTCondor's own tools and Python bindings, as scripts/install-clients leaves them."""

import os
import textwrap
from pathlib import Path


def find_clients():
    folder = Path(os.environ.get("KUNTUR_CLIENTS", "/tmp/kuntur-test-clients"))
    return folder if (folder / "ready").exists() else None


class Clients:
    """Runs them in a workspace. The options are those of Workspace.run."""

    def __init__(self, workspace, folder):
        self.workspace = workspace
        self.folder = folder

    def options(self, env=None, **options):
        # With the port 0 they look in the address file, as they must for a pool that takes any port.
        return {"env": {"_CONDOR_COLLECTOR_HOST": "127.0.0.1:0", **(env or {})}, **options}

    def path(self, tool):
        return self.folder / "current" / "bin" / tool

    def run(self, tool, *arguments, **options):
        return self.workspace.run(self.path(tool), *arguments, **self.options(**options))

    def lines(self, tool, *arguments, **options):
        return self.run(tool, *arguments, **options).stdout.splitlines()

    def refused(self, tool, *arguments, **options):
        return self.workspace.refused(self.path(tool), *arguments, **self.options(**options))

    def python(self, program, *arguments, v1=False, **options):
        """Runs a program that has `htcondor` and `classad` imported, and returns the lines that it printed."""
        python = self.folder / "v1" / "bin" / "python" if v1 else self.path("python")
        imports = "import htcondor, classad\n" if v1 else "import htcondor2 as htcondor, classad2 as classad\n"
        text = imports + textwrap.dedent(program)
        return self.workspace.lines(python, "-c", text, *arguments, **self.options(**options))

    def only_token(self, name, token):
        """The environment of a client that has this token, and no other way to prove who it is."""
        self.workspace.write(f"{name}/token", token).chmod(0o600)
        nothing = self.workspace.mkdir("no-keys")
        return {
            "_CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS": "IDTOKENS",
            "_CONDOR_SEC_CLIENT_AUTHENTICATION": "REQUIRED",
            "_CONDOR_SEC_TOKEN_DIRECTORY": self.workspace.path(name),
            "_CONDOR_SEC_PASSWORD_DIRECTORY": nothing,
            "_CONDOR_SEC_TOKEN_POOL_SIGNING_KEY_FILE": nothing / "none",
        }
