"""Usage: check_links.py PAGE...
Fails if a link in a Markdown page leads to a file or a heading that is not there."""
import re
import sys
from pathlib import Path


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page: Path) -> set[str]:
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def resolves(page: Path, link: str) -> bool:
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def main() -> None:
    faults = [f"{page}: the link to {link} leads nowhere" for page in map(Path, sys.argv[1:])
              for link in re.findall(r"\]\(([^):]+)\)", prose(page)) if not resolves(page, link)]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
