"""Runs inside each Python of a traced image, and tells strace which module is loaded by which.

It imports only built-in modules, so that it adds nothing to what it measures. A note is the path of an
`access` call that fails, which puts it in order among the process's other system calls.
"""

import posix
import sys

STANDARD_LIBRARY = sys.base_prefix + "/lib/python3."
# The library or program that follows one of these events is the calling module's doing.
CALLS = {"ctypes.dlopen", "os.exec", "os.fork", "os.posix_spawn", "os.system", "subprocess.Popen"}


def caller(loading: str) -> str:
    """Return the innermost file on the stack that is not Python's own."""
    frame = sys._getframe(2).f_back
    while frame:
        file = frame.f_code.co_filename
        if frame.f_code.co_name in ("create_module", "exec_module"):
            # An extension has no frame, so only its loader shows that it is the one which imports.
            loader = frame.f_locals.get("self")
            if type(loader).__name__ == "ExtensionFileLoader":
                file = getattr(loader, "path", file)
        is_own = file.startswith(STANDARD_LIBRARY) and "-packages/" not in file
        if not is_own and not file.startswith("<") and file != loading:
            return file
        frame = frame.f_back
    return ""


def note(loading: str) -> None:
    posix.access(f"/dev/note|{loading}|{caller(loading)}", posix.F_OK)


def listen(event: str, arguments: tuple[object, ...]) -> None:
    if event == "exec":
        file = getattr(arguments[0], "co_filename", "")
        if file.endswith(".py") and getattr(arguments[0], "co_name", "") == "<module>":
            note(file)
    elif event == "import":
        # Only the event for an extension has a file name.
        if arguments[1]:
            note(str(arguments[1]))
    elif event in CALLS:
        note("")


# A virtual environment reads its .pth files twice.
if not hasattr(sys, "loadline_trace"):
    vars(sys)["loadline_trace"] = True
    sys.addaudithook(listen)
