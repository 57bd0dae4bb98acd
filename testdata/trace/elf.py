"""Reads the names in the dynamic section of an x86-64 ELF file."""

import mmap
import struct
from functools import cache
from pathlib import Path

PT_LOAD, PT_DYNAMIC = 1, 2
DT_NULL, DT_NEEDED, DT_STRTAB = 0, 1, 5


@cache
def needed(file: Path) -> list[str]:
    """Return the file names of the libraries that the loader maps for this one."""
    with file.open("rb") as stream:
        if stream.read(5) != b"\x7fELF\x02":
            return []
        data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    with data:
        table, entry_size, count = struct.unpack_from("<Q14xHH", data, 32)
        segments = [struct.unpack_from("<I4xQQ8xQ", data, table + index * entry_size) for index in range(count)]
        entries = []
        for kind, offset, _, size in segments:
            if kind == PT_DYNAMIC:
                for tag, value in struct.iter_unpack("<QQ", data[offset : offset + size]):
                    if tag == DT_NULL:
                        break
                    entries.append((tag, value))

        strings_address = dict(entries).get(DT_STRTAB, 0)
        strings = 0
        for kind, offset, address, size in segments:
            if kind == PT_LOAD and address <= strings_address < address + size:
                strings = offset + strings_address - address
        names = []
        for tag, value in entries:
            if tag == DT_NEEDED:
                name = data[strings + value : data.find(b"\0", strings + value)]
                names.append(name.decode().rpartition("/")[2])
        return names
