#!/usr/bin/env python3
"""Checks the habits of the Rust code that no lint sees, and that no imports go round in a ring.

Two modules form a ring if each uses the other, directly or by way of others. A folder counts as one module beside its
siblings, and inside it the items that its `mod.rs` defines count as one more module. Tests are left out of that check.
"""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# A pattern that the code must not have, and what to write instead.
HABITS = {
    r"\blet \([^()]+,[^()]+\) =\s*\((?:[^();]|\([^()]*\))*,(?:[^();]|\([^()]*\))*\);": "bind one value to a line",
    r"\bSome\((?:[^()]|\([^()]*\))*\)\s*\.filter\(|\.filter\(\|_\|": "write an `if`",
    r"Result<\s*Result<": "give the inner result a type of its own",
}

IMPORT = re.compile(r"^ *(?:pub\S* )?use ([^;<]+);", re.MULTILINE)

ModulePath = tuple[str, ...]


def habit_faults() -> Iterator[str]:
    for folder in ["crates", "tests/product", "benches", "fuzz/targets"]:
        for path in sorted((ROOT / folder).rglob("*.rs")):
            text = path.read_text()
            for pattern, advice in HABITS.items():
                for found in re.finditer(pattern, text):
                    line = text.count("\n", 0, found.start()) + 1
                    yield f"{path.relative_to(ROOT)}:{line}: {advice}"


def code_of(path: Path) -> str:
    """A file's text without its comments and its unit tests."""
    text = re.sub(r"(?s)#\[cfg\((?:all\()?test\b[^\n]*\nmod \w+ \{.*", "", path.read_text())
    return re.sub(r"//.*", "", text)


def expand(tree: str) -> list[ModulePath]:
    """The paths in the text of a `use`, such as `a::{b, c::{d, e}}`."""
    tree = re.sub(r"\s+", "", re.sub(r"\s+as\s+\w+", "", tree))
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        items = [group[1] + item for item in group[2].split(",") if item]
        tree = tree[: group.start()] + ",".join(items) + tree[group.end() :]
    return [tuple(item.removesuffix("::self").split("::")) for item in tree.split(",") if item]


class Crate:
    def __init__(self, source: Path) -> None:
        self.code: dict[ModulePath, str] = {}
        for path in source.rglob("*.rs"):
            parts = path.relative_to(source).with_suffix("").parts
            is_program_beside_library = parts == ("main",) and (source / "lib.rs").exists()
            if parts[-1] != "tests" and not is_program_beside_library:
                self.code[parts[:-1] if parts[-1] in ("mod", "lib", "main") else parts] = code_of(path)
        # A folder whose module is declared in braces has no file of its own.
        for module in list(self.code):
            self.code.setdefault(module[:-1], "")

    def imports(self, module: ModulePath) -> list[ModulePath]:
        return [path for tree in IMPORT.findall(self.code[module]) for path in expand(tree)]

    def definer(self, module: ModulePath, path: ModulePath) -> ModulePath | None:
        """The module that defines what `module` calls `path`, or None if that is in another crate."""
        if path[0] not in ("crate", "super", "self") and (*module, path[0]) not in self.code:
            return None
        for name in path:
            if name == "crate":
                module = ()
            elif name == "super":
                module = module[:-1]
            elif (*module, name) in self.code:
                module = (*module, name)
            elif name != "self":
                passed_on = [other for other in self.imports(module) if other[-1] == name and other != path]
                return self.definer(module, passed_on[0]) if passed_on else module
        return module

    def used_by(self, module: ModulePath) -> set[ModulePath]:
        """The modules whose items a module's own code uses. Passing an item on is no use of it."""
        body = IMPORT.sub("", self.code[module])
        imported = [path for path in self.imports(module) if path[-1] == "*" or re.search(rf"\b{path[-1]}\b", body)]
        written_out = [tuple(path.split("::")) for path in re.findall(r"(?<![\w:])\w+(?:::\w+)+", body)]
        definers = (self.definer(module, path) for path in imported + written_out)
        return {other for other in definers if other is not None and other != module}

    def rings(self) -> Iterator[str]:
        graphs: dict[ModulePath, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for module in self.code:
            for other in self.used_by(module):
                depth = 0
                while module[depth : depth + 1] == other[depth : depth + 1]:
                    depth += 1
                user, used = ("::".join(path[: depth + 1]) or "crate" for path in (module, other))
                graphs[module[:depth]][used].add(user)
        for graph in graphs.values():
            try:
                graphlib.TopologicalSorter(graph).prepare()
            except graphlib.CycleError as error:
                yield " uses ".join(error.args[1])


def ring_faults() -> Iterator[str]:
    for source in sorted(ROOT.glob("crates/*/src")):
        for ring in Crate(source).rings():
            yield f"{source.parent.name}: {ring}"


def main() -> int:
    faults = [*habit_faults(), *ring_faults()]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
