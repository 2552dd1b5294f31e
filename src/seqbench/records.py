"""What is stored of a run, a dataset and a suite. Reading these needs no torch."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from seqbench.data.dataset import Ints

DEFAULT_VARIANT = "default"
NOT_RUN_YET = "not run yet"
CASE_TOP_K = 16
CASE_HISTORY = 20


class Record(BaseModel):
    # A diverged run's loss is NaN or infinite, and must survive the trip through JSON.
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class RunSettings(Record):
    """What a run's numbers depend on, besides the model, its config and the data."""

    seed: int = 0
    select: str = "MRR@20"
    """The validation metric that picks the checkpoint."""
    threads: int = 1
    track_test: bool = False
    """Also score test after each epoch, only to show what picking on test would add."""
    top_k: int = 0
    """How many of the best items to keep for each test query."""


class Epoch(Record):
    number: int
    """From 1."""
    loss: float
    lr: float
    """The rate at the epoch's middle step."""
    seconds: float
    """Training alone, without validation."""
    valid: dict[str, float]
    """The selecting metric and the usual ones; empty without a validation part."""
    test: dict[str, float] = {}


class Measurements(Record):
    epochs: list[Epoch]
    """Empty for the models that only count."""
    best_epoch: int
    setup_seconds: float
    """Building the model and its examples; the whole fit for the models that only count."""
    eval_seconds: float
    parameters: int
    peak_memory_mb: float
    """The rise over what the process held before the run; on a GPU, the peak allocation."""
    device: str
    case_items: list[str]
    """The model's `CASE_TOP_K` best items for the case study's query, by original id."""


@dataclass(frozen=True)
class Ranks:
    """Ranks count from 1 and line up with `Queries.targets.values`."""

    test: Ints
    valid: Ints | None
    """Only for means: once stored, the queries may be in another order."""
    top_items: Ints | None = None
    """Test queries × `RunSettings.top_k`, best first; -1 where the candidates run out."""

    def compact(self, valid_queries: int) -> Self:
        """Sort validation where each query has one target: the same means in far fewer bytes."""
        if self.valid is None or len(self.valid) != valid_queries:
            return self
        return replace(self, valid=np.sort(self.valid))


class Provenance(Record):
    commit: str | None
    versions: dict[str, str]
    hardware: str


class RunRecord(Record):
    format: Literal[1] = 1
    run_id: str
    model: str
    config: dict[str, Any]
    settings: RunSettings
    data_checksum: str
    code_hash: str
    provenance: Provenance
    measurements: Measurements | None
    """None for a run that failed."""
    error: str | None = None


class Case(Record):
    """One test query, drawn by seed, under the original ids."""

    query: int
    history: list[str]
    """Its last `CASE_HISTORY` items, so that published results hold no user's whole log."""
    earlier: int = 0
    """How many items precede those."""
    targets: list[str]


class Finding(Record):
    """One line of a dataset's audit."""

    name: str
    share: float | None
    misleading: bool
    text: str


class DatasetRecord(Record):
    format: Literal[1] = 1
    checksum: str
    split: str
    statistics: dict[str, float]
    findings: list[Finding]
    case: Case


@dataclass(frozen=True)
class QueryFacts:
    """What metrics, intervals and breakdowns need besides the ranks. It holds no event."""

    valid_offsets: Ints | None
    """`Queries.targets.offsets`, as is `test_offsets`. All the rest describes test."""
    test_offsets: Ints
    clusters: Ints
    history_lengths: Ints
    target_counts: Ints
    """Per target: its training events."""
    target_repeats: Ints
    """Per target: 1 if the query's history holds it, else 0."""


class Cell(Record):
    """One dataset, model, variant and seed of a suite."""

    dataset: str
    model: str
    variant: str
    seed: int
    status: Literal["finished", "failed", "skipped", "missing"]
    reason: str | None = None
    run_id: str | None = None
    counts_only: bool = False
    """The model has no seed, so one run serves all of the suite's seeds."""
    rechecked: bool = True
    """False where the dataset is absent, so the stored run could not be compared with it."""


class DatasetEntry(Record):
    name: str
    metrics: list[str]
    """The first picks the checkpoint."""
    checksum: str | None
    """None where the dataset is absent and no run on it is stored."""
    absent: str | None = None
    """How to get the data, where it is absent."""
    substitute_for: str | None = None
    label: str | None = None
    """The main table's name in the paper, such as "Table 3"."""


class AblationEntry(Record):
    name: str
    label: str | None
    kind: Literal["ablation", "control"]
    model: str
    datasets: list[str]
    seeds: list[int]
    variants: list[str]
    """Without `DEFAULT_VARIANT`, to which they are compared."""
    split: Literal["test", "valid"] = "test"
    """Alternative readings of a paper are compared on validation only."""


class SweepEntry(Record):
    name: str
    label: str | None
    model: str
    param: str
    datasets: list[str]
    seeds: list[int]
    variants: dict[str, bool | int | float | str]
    """Each point's variant name ("dim=32") and its value, in order."""


class ClaimEntry(Record):
    dataset: str
    model: str
    """A model, or "model/variant"; as is `over`."""
    over: str
    metric: str
    gain: float | None
    label: str | None = None


class Manifest(Record):
    """A suite, resolved: `results/<suite>/manifest.json`."""

    format: Literal[1] = 1
    suite: str
    title: str
    description: str
    command: str
    """The command that regenerates it."""
    roles: dict[str, Literal["proposed", "baseline", "yardstick"]]
    """Every model, in the suite's order. A user's own model counts as proposed."""
    datasets: list[DatasetEntry]
    ablations: list[AblationEntry]
    sweeps: list[SweepEntry]
    claims: list[ClaimEntry]
    cells: list[Cell]
