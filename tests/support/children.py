"""Commands in a forked child, which can be killed, capped or stripped of its rights."""

import json
import os
import resource
import tempfile
import traceback
import warnings

from coregov import limits
from support.shell import Result

_NOBODY = 65534


class Child:
    """Calls `prepare`, then runs one command. A traceback or a signal gives a status of its own."""

    def __init__(self, shell, *arguments, prepare=lambda: None, **options):
        self._report = tempfile.TemporaryFile("w+")  # noqa: SIM115 (closed by `wait`)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self.pid = os.fork()
        if self.pid:
            return
        file_size = resource.getrlimit(resource.RLIMIT_FSIZE)
        try:
            try:
                prepare()
                result = shell.run(*arguments, **options)
            except BaseException:
                result = Result(99, "", traceback.format_exc())
            # A limit that `prepare` set is for the command, and not for this report.
            resource.setrlimit(resource.RLIMIT_FSIZE, file_size)
            json.dump(vars(result), self._report)
            self._report.flush()
        finally:
            os._exit(0)

    def wait(self):
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        with self._report as report:
            report.seek(0)
            return Result(status, "", "killed") if status else Result(**json.load(report))


def in_child(shell, *arguments, **options):
    return Child(shell, *arguments, **options).wait()


def capped(memory=256 * limits.MIB, seconds=10):
    """For `prepare`: this much more memory than the tests already hold, and this much CPU time."""

    def cap():
        with open("/proc/self/status") as status:
            [held] = (int(line.split()[1]) * 1024 for line in status if line.startswith("VmData:"))
        resource.setrlimit(resource.RLIMIT_DATA, (held + memory, held + memory))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    return cap


def give_up_root():
    """For `prepare`: permissions mean nothing to root."""
    if os.geteuid() == 0:
        os.setgroups([])
        os.setgid(_NOBODY)
        os.setuid(_NOBODY)


def clear(result, *statuses):
    """Check that a `--json` command ended in one JSON object, which explains any failure."""
    assert result.status in (statuses or (0, 1, 2)), f"exit {result.status}\n{result.out}\n{result.err}"
    assert result["ok"] == (result.status == 0)
    errors = [each for each in result["findings"] if each["severity"] == "error"]
    assert bool(errors) == bool(result.status)
    assert all(each["message"] and each["hint"] for each in errors)
    return " ".join(f"{each['message']} {each['hint']}" for each in errors)


def snapshot(shell):
    """Every file of the work tree, and the index."""
    files = {}
    for folder, folders, names in os.walk(shell.path):
        folders[:] = [name for name in folders if name != ".git"]
        for name in names:
            path = shell.path.joinpath(folder, name)
            files[path.relative_to(shell.path).as_posix()] = path.is_symlink() or path.read_bytes()
    return files, shell.git("ls-files", "--stage")
