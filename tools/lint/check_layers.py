"""Checks that each folder under src/ includes only itself and the layers before it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2] / "src"
LAYERS = [
    "codec",
    "pg",
    "vector",
    "series",
    "storage",
    "mvcc",
    "access",
    "compact_index",
    "admin",
    "index_scans",
    "exec",
    "rollup",
    "partitioning",
    "text_copy",
    "interchange_loader",
    "interchange",
    "planner",
    "sql_fetch",
    "nodes",
]
INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


def violations(source: Path) -> Iterator[str]:
    layer = source.relative_to(SOURCES).parts[0]
    if layer not in LAYERS:
        yield f"{layer}/ is not among the layers in {Path(__file__).name}"
        return
    for header in INCLUDE.findall(source.read_text()):
        # PostgreSQL has folders named access/ and storage/ too, so only a header that exists here is ours.
        if (SOURCES / header).exists():
            if header.split("/")[0] not in LAYERS[: LAYERS.index(layer) + 1]:
                yield f"includes {header}, from a later layer"
        elif layer == "codec" and not header.startswith("hwy/"):
            yield f"includes {header}, but the codecs must build without PostgreSQL"


def main() -> int:
    sources = sorted(path for path in SOURCES.glob("*/**/*") if path.suffix in (".cc", ".h"))
    found = [f"{source.relative_to(SOURCES.parent)}: {problem}" for source in sources for problem in violations(source)]
    print("\n".join(found) or f"layers: {len(sources)} files depend one way")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
