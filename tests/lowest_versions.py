"""Prints pip's constraints for the lowest versions that pyproject.toml allows."""

import tomllib
from pathlib import Path

if __name__ == "__main__":
    settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    for requirement in settings["project"]["dependencies"]:
        print(requirement.replace(">=", "==", 1))
