"""Finds the AMD code objects in a file, and reads their kernels with LLVM 22's tools."""

import re
import struct
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

# How each kind of file starts, and the number of the machine in an ELF header.
ELF, ARCHIVE, BUNDLES = b"\x7fELF", b"!<arch>", (b"CCOB", b"__CLANG_OFFLOAD_BUNDLE__")
EM_AMDGPU = (224).to_bytes(2, "little")
# The chips with 1536 registers for each lane of a SIMD, where other RDNA chips have 1024.
LARGE_RDNA = ("gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201", "gfx12-generic")
# The chips on which vector and accumulator registers are one file of 512.
UNIFIED_REGISTERS = r"gfx9(0a|[45-]\d)"


class BadInput(Exception):
    """A fault in a file or an option, with a message for the user."""


@dataclass
class Function:
    """A kernel's code, and the resources that it asks for."""

    chip: str
    symbol: str
    name: str
    listing: list[str]  # The disassembler's line for each instruction.
    metadata: dict[str, Any]
    # These come from the kernel descriptor, which the hardware obeys: assembly kernels' metadata
    # can be wrong. They are zero if there is no descriptor.
    registers: int = 0
    lds: int = 0
    scratch: int = 0

    @property
    def wave_size(self) -> int:
        return int(self.metadata.get(".wavefront_size", 64 if self.chip[:4] == "gfx9" else 32))

    @property
    def waves(self) -> int:
        """The waves of a workgroup, or zero if the metadata does not say."""
        return -(-int(self.metadata.get(".max_flat_workgroup_size", 0)) // self.wave_size)

    def workgroups(self, waves: int) -> int:
        """How many workgroups of so many waves share four SIMDs, as registers and LDS allow."""
        if not self.registers:
            return 1
        if self.chip.startswith("gfx9"):
            file = 512 if re.match(UNIFIED_REGISTERS, self.chip) else 256
            lds, slots = 163840 if self.chip == "gfx950" else 65536, 8
        else:
            file = (1536 if self.chip in LARGE_RDNA else 1024) * 32 // self.wave_size
            lds, slots = 327680 if self.chip.startswith("gfx125") else 131072, 16
        by_registers = min(file // self.registers, slots) * 4 // waves
        return max(min(by_registers, lds // max(self.lds, 1)), 1)


def run(tool: str, *arguments: str | Path, given: str = "") -> str:
    command = [f"{tool}-22", *map(str, arguments)]
    result = subprocess.run(command, input=given, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise BadInput(result.stderr.strip().partition("\n")[0] or f"{command[0]} failed")
    return result.stdout


def code_objects(path: Path, scratch: Path) -> Iterator[Path]:
    """Those in a code object, an offload bundle, a host's object or library, or an archive."""
    with path.open("rb") as file:
        head = file.read(24)
    folder = Path(tempfile.mkdtemp(dir=scratch))
    if head.startswith(ELF) and head[18:20] == EM_AMDGPU:
        yield path
    elif head.startswith(ELF):
        # llvm-objdump writes what it extracts beside its input.
        (folder / "host").symlink_to(path.resolve())
        run("llvm-objdump", "--offloading", folder / "host")
        for part in sorted(folder.glob("*amdhsa*")):
            yield from code_objects(part, scratch)
    elif head.startswith(BUNDLES):
        bundler = ["clang-offload-bundler", "--type=o", f"--input={path}"]
        targets = run(*bundler, "--list").split()
        if not targets:
            raise BadInput("its offload bundle is empty or damaged")
        for index, target in enumerate(targets):
            if "amdhsa" in target:
                part = folder / str(index)
                run(*bundler, "--unbundle", f"--targets={target}", f"--output={part}")
                yield from code_objects(part, scratch)
    elif head.startswith(ARCHIVE):
        for member, copies in Counter(run("llvm-ar", "t", path).splitlines()).items():
            for copy in range(copies):
                run("llvm-ar", "xN", "--output", folder, str(copy + 1), path, member)
                yield from code_objects(folder / Path(member).name, scratch)


def described_kernels(notes: str) -> dict[str, dict[str, Any]]:
    """Each kernel's metadata, by its symbol. A linked code object may hold several notes."""
    documents = re.findall(r"^ *---$(.*?)^\.\.\.$", notes, flags=re.MULTILINE | re.DOTALL)
    return {
        kernel[".symbol"].removesuffix(".kd"): kernel
        for document in documents
        for kernel in yaml.load(document, yaml.CSafeLoader).get("amdhsa.kernels", [])
    }


def descriptors(code: Path, headers: str) -> dict[str, tuple[int, ...]]:
    """Each kernel descriptor's LDS, scratch and COMPUTE_PGM_RSRC1, by the kernel's symbol."""
    sections = re.findall(r"\[ *(\d+)\] \S+ +PROGBITS +(\w+) (\w+)", headers)
    shift = {index: int(offset, 16) - int(address, 16) for index, address, offset in sections}
    symbols = re.findall(r": (\w+) +64 OBJECT .* (\d+) (\S+)\.kd$", headers, flags=re.MULTILINE)
    image = code.read_bytes()
    return {
        symbol: struct.unpack_from("<II40xI", image, int(address, 16) + shift[section])
        for address, section, symbol in symbols
    }


def listings(code: Path, symbols: set[str]) -> dict[str, list[str]]:
    """The instructions from each of these symbols to the next. Other symbols are mere labels."""
    text = run("llvm-objdump", "-d", "--symbolize-operands", "--show-all-symbols", code)
    found: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in text.splitlines():
        if line.startswith("\t") and "//" in line:
            lines.append(line)
        elif line.endswith(">:") and (label := line[line.find("<") + 1 : -2]) in symbols:
            lines = found[label] = []
    return found


def read_code_object(code: Path) -> Iterator[Function]:
    headers = run("llvm-readelf", "--file-header", "--sections", "--symbols", "--notes", code)
    flags = re.search(r"Flags:.*?(gfx[\w-]+)", headers)
    if not flags:
        raise BadInput("its code is for a chip that LLVM 22 does not know")
    chip = flags[1]
    metadata, resources = described_kernels(headers), descriptors(code, headers)
    # Bare assembly has neither, so each of its global symbols is taken for a kernel.
    symbols = {*metadata, *resources} or {*re.findall(r" GLOBAL +\w+ +\d+ (\S+)", headers)}
    bodies = listings(code, symbols)
    names = run("llvm-cxxfilt", given="\n".join(bodies)).splitlines()
    for (symbol, listing), name in zip(bodies.items(), names, strict=True):
        function = Function(chip, symbol, name, listing, metadata.get(symbol, {}))
        if symbol in resources:
            function.lds, function.scratch, settings = resources[symbol]
            wide = function.wave_size == 32 or re.match(UNIFIED_REGISTERS, chip)
            granule = 16 if chip.startswith("gfx125") else 8 if wide else 4
            function.registers = (settings % 64 + 1) * granule
        yield function


def read_functions(path: Path) -> Iterator[Function]:
    """The kernels of every code object in a file."""
    with path.open("rb") as file:
        if not file.read(24).startswith((ELF, ARCHIVE, *BUNDLES)):
            raise BadInput("it is not a code object, an offload bundle, an object or a library")
    with tempfile.TemporaryDirectory() as scratch:
        for code in code_objects(path.absolute(), Path(scratch)):
            yield from read_code_object(code)
