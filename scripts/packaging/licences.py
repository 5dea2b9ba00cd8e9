"""Prints the licences of all that is linked into the download: TARGET [NAME=FILE]..."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments, "--locked"], check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    target, *others = sys.argv[1:]
    tree = cargo("tree", "--workspace", "--edges", "normal,no-proc-macro", "--prefix", "none", "--target", target)
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    users: defaultdict[str, list[str]] = defaultdict(list)
    for crate in json.loads(cargo("metadata", "--format-version", "1", "--filter-platform", target))["packages"]:
        name = f"{crate['name']} v{crate['version']}"
        if name not in linked or crate["source"] is None:
            continue
        files = sorted(Path(crate["manifest_path"]).parent.iterdir())
        texts = [file.read_text() for file in files
                 if file.is_file() and re.match("licen[cs]e|copying|copyright|notice", file.name, re.IGNORECASE)]
        authors = ", ".join(crate["authors"]) or "its authors"
        for text in texts or [f"By {authors}, under {crate['license']}. The crate carries no text of its licence."]:
            users[text.strip()].append(f"{name} ({crate['license']})")
    for other in others:
        name, path = other.split("=", 1)
        users[Path(path).read_text().strip()].append(name)

    print("The programs of osu-rs contain Rust's standard library (MIT OR Apache-2.0), and the following.")
    for text, names in users.items():
        print("", "=" * 100, *names, "-" * 100, text, sep="\n")


if __name__ == "__main__":
    main()
