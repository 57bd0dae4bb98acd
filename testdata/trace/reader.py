"""Turns strace's output into the programs, libraries and modules that were loaded, each with its parent."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from trace import elf

import parts

CALL = re.compile(r"(\d+) +(\w+)\((.*)\) += (-?\w+)(?:<(.*)>)?.*")
STRING = re.compile(r'"((?:[^"\\]|\\.)*)"')
DESCRIPTOR = re.compile(r"\d+<([^>]*)>")
FORKS = ("clone", "clone3", "fork", "vfork")
INTERPRETER = re.compile(r"(sh|bash|dash|node|perl|python|ruby)[\d.]*")
# After one of these options, an interpreter's next argument is not a file.
NO_SCRIPT = re.compile(r"-[a-zA-Z]*[cm]")


@dataclass
class Item:
    kind: str  # This is "program", "library" or "module".
    parent: str  # This is the path of what first loaded it, and is empty for the image's command.


@dataclass
class Trace:
    """All paths are real paths of files that the image has."""

    items: dict[str, Item] = field(default_factory=dict)
    opened: set[str] = field(default_factory=set)


@dataclass
class Process:
    directory: str = "/"
    program: str = ""  # For an interpreter, this is its script.
    caller: str = ""  # This is the Python module that acted last.
    extension: str = ""  # Python is about to load this one.
    requested: str = ""  # A library was asked for by this name, which its real path may not have.
    needed_by: dict[str, str] = field(default_factory=dict)

    def actor(self) -> str:
        return self.caller or self.program


class Reader:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.trace = Trace()
        self.mount = ""  # strace shows descriptors with this prefix, since it is outside the image's root.
        self.processes: dict[str, Process] = {}
        self.forks: dict[str, tuple[str, bool]] = {}  # Each child has its parent, and whether it is a thread.

    def read(self, text: str) -> Trace:
        calls = [call.groups("") for line in text.splitlines() if (call := CALL.fullmatch(line))]
        # A child's first calls can be printed before the fork that made it.
        for pid, name, arguments, result, _ in calls:
            if name in FORKS:
                self.forks[result] = (pid, "CLONE_THREAD" in arguments)
        for pid, name, arguments, result, file in calls:
            if self.mount:
                self._follow(self._process(pid), name, arguments, result, file)
                if name in FORKS and result != "-1":
                    self._process(result)
            elif name == "chroot":
                self.mount = STRING.findall(arguments)[0]
        return self.trace

    def _process(self, pid: str) -> Process:
        if pid not in self.processes:
            if pid in self.forks:
                parent_pid, is_thread = self.forks[pid]
                parent = self._process(parent_pid)
                self.processes[pid] = parent if is_thread else replace(parent, needed_by=dict(parent.needed_by))
            else:
                self.processes[pid] = Process()
        return self.processes[pid]

    def _follow(self, process: Process, name: str, arguments: str, result: str, file: str) -> None:
        if name == "access" and arguments.startswith('"/dev/note|'):
            _, loading, caller = STRING.findall(arguments)[0].split("|")
            self._note(process, loading, caller)
        elif result == "-1":
            return
        elif name in ("open", "openat"):
            process.requested = os.path.basename(STRING.findall(arguments)[0])
            if file.startswith(self.mount):
                self.trace.opened.add(file.removeprefix(self.mount))
        elif name == "mmap" and "MAP_DENYWRITE" in arguments and arguments.endswith(", 0"):
            # Only the dynamic loader passes this flag, and only for a file that it has accepted. The
            # first segment is the one at offset 0, which lies in a reserved range if it is aligned widely.
            self._mapped(process, DESCRIPTOR.findall(arguments)[0].removeprefix(self.mount))
        elif name == "execve":
            program, _, *words = STRING.findall(arguments)
            self._executed(process, program, words)
        elif name == "chdir":
            process.directory = self._real(process, STRING.findall(arguments)[0])
        elif name == "fchdir":
            process.directory = DESCRIPTOR.findall(arguments)[0].removeprefix(self.mount) or "/"

    def _real(self, process: Process, path: str) -> str:
        return parts.resolve(self.root, os.path.join(process.directory, path))

    def _in_image(self, path: str) -> bool:
        return (self.root / path.lstrip("/")).is_file()

    def _add(self, path: str, kind: str, parent: str) -> None:
        if self._in_image(path):
            self.trace.items.setdefault(path, Item(kind, parent))

    def _note(self, process: Process, loading: str, caller: str) -> None:
        path = self._real(process, caller)
        process.caller = path if path in self.trace.items else ""
        if loading.endswith(".py"):
            module = self._real(process, loading)
            self._add(module, "module", process.actor())
        elif loading:
            process.extension = self._real(process, loading)

    def _remember_needs(self, process: Process, path: str) -> None:
        if self._in_image(path):
            for name in elf.needed(self.root / path.lstrip("/")):
                process.needed_by.setdefault(name, path)

    def _mapped(self, process: Process, path: str) -> None:
        if path == process.extension:
            self._add(path, "module", process.actor())
        else:
            self._add(path, "library", process.needed_by.get(process.requested, process.actor()))
        self._remember_needs(process, path)

    def _executed(self, process: Process, program: str, words: list[str]) -> None:
        starter = process.actor()
        chain = list(parts.with_interpreters(self.root, [self._real(process, program)]))
        parent = starter
        for path in chain:
            self._add(path, "program", parent)
            if self._in_image(path):
                parent = path
        process.caller, process.needed_by = "", {}
        self._remember_needs(process, chain[-1])

        process.program = chain[0] if self._in_image(chain[0]) else starter
        if INTERPRETER.fullmatch(os.path.basename(chain[0])):
            # What `sh -c` or `python -m` goes on to load was named by whoever wrote that command line.
            process.program = starter or process.program
            if script := self._script(process, words):
                self._add(script, "program", process.program)
                process.program = script

    def _script(self, process: Process, words: list[str]) -> str:
        """Return the file that an interpreter's arguments tell it to run."""
        for word in words:
            if NO_SCRIPT.fullmatch(word):
                break
            if not word.startswith("-"):
                is_path = len(word) < 256 and self._in_image(self._real(process, word))
                return self._real(process, word) if is_path else ""
        return ""


def read(text: str, root: Path) -> Trace:
    return Reader(root).read(text)
