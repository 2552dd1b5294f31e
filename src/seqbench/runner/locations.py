"""Where suites are found, and where their output goes."""

from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock

from seqbench.errors import InputError, unknown
from seqbench.runner.sources import package_folder
from seqbench.runner.workspace import Workspace


def builtin_suites() -> dict[str, Path]:
    files = sorted(package_folder("seqbench.benchmarks").glob("*.toml"))
    return {file.stem: file for file in files if "." not in file.stem}


def locate_suite(given: str | Path) -> Path:
    """The file of a built-in suite's name, or of a path."""
    builtin = builtin_suites()
    path = builtin.get(str(given), Path(given).expanduser())
    if path.is_file():
        return path
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"{path}: there is no such suite file")
    if (meant := Path(f"{given}.toml")).is_file():
        raise InputError(unknown("suite", str(given), [str(meant)]))
    nearby = [file.name for file in Path().glob("*.toml")]
    raise InputError(unknown("suite", str(given), [*builtin, *nearby]))


def suite_name(given: str | Path) -> str:
    """The name of a suite whose file may be gone."""
    path = Path(given)
    return path.stem if path.is_file() or path.suffix.lower() == ".toml" else path.name


@dataclass(frozen=True)
class Output:
    """The folders under `--out` that one suite uses."""

    root: Path
    suite: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "root", self.root.expanduser())
        if self.suite.casefold() in ("runs", ".", ".."):
            raise InputError(f"a suite cannot be named {self.suite!r}; rename its file")
        for folder in (self.results, self.report, self.work):
            for path in (folder, *folder.parents):
                if path.is_file():
                    raise InputError(f"{path}: is a file, where the output needs a folder")

    @property
    def results(self) -> Path:
        return self.root / "results" / self.suite

    @property
    def report(self) -> Path:
        return self.root / "report" / self.suite

    @property
    def runs(self) -> Path:
        return self.root / "results" / "runs"

    @property
    def work(self) -> Path:
        """Checkpoints, locks and logs. No finished run needs any of it."""
        return self.runs / "work"

    def lock(self) -> BaseFileLock:
        """Held while the suite's results or report are written."""
        return Workspace(self.work).lock(f"suite-{self.suite}")
