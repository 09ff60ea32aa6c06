"""One version of coregov in a process of its own, which calls functions of the tests on request.

What it imports has to work with every version, so it may use nothing private but the command's entry point.
"""

import json
import os
import pkgutil
import sys
import traceback

from support.shell import Shell


def command(folder, arguments, input, env):
    return vars(Shell(folder).run(*arguments, input=input, env=env))


def loaded_files():
    return [module.__file__ for name, module in sys.modules.items() if name.split(".")[0] == "coregov"]


def serve():
    # The programs that a command starts must not read the requests, nor write among the replies.
    with open(os.dup(0)) as requests, open(os.dup(1), "w") as replies:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        for request in requests:
            name, *arguments = json.loads(request)
            try:
                reply = json.dumps({"value": pkgutil.resolve_name(name)(*arguments)})
            except Exception:
                reply = json.dumps({"traceback": traceback.format_exc()})
            print(reply, file=replies, flush=True)


if __name__ == "__main__":
    serve()
