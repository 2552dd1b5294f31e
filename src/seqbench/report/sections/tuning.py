"""Every trial of `seqbench tune`, so that a reader can see each model's budget."""

from seqbench.report.cells import NOTHING, number
from seqbench.report.document import Column, Section, Table, Text, Topic
from seqbench.report.suite import Suite
from seqbench.results.rows import TrialRow

_INTRODUCTION = "Each trial is one run at the first seed, scored on validation."


def section(suite: Suite) -> Section:
    topics = [
        Topic(suite.title(dataset), [_table(suite, dataset, trials)])
        for dataset in suite.datasets
        if (trials := suite.rows(TrialRow, dataset))
    ]
    return Section("Tuning", _INTRODUCTION, topics)


def _table(suite: Suite, dataset: str, trials: list[TrialRow]) -> Table:
    groups = [
        [_row(suite, trial) for trial in trials if trial.model == model]
        for model in suite.models(dataset)
    ]
    return Table(
        f"tuning {suite.title(dataset)}",
        "Bold: the run that stands in the main table.",
        [
            Column("Model"),
            Column("Parameters", "prose"),
            Column("Metric"),
            Column("Validation", "number"),
        ],
        groups,
        folded="Every trial",
    )


def _row(suite: Suite, trial: TrialRow) -> list[Text]:
    cells = suite.cells(trial.dataset, trial.model)
    used = trial.run_id is not None and any(cell.run_id == trial.run_id for cell in cells)
    return [
        Text(trial.model, "failed" if trial.error else ""),
        Text(trial.params.strip("{}").replace('"', ""), mark="best" if used else None),
        Text(trial.metric),
        NOTHING if trial.valid is None else number(trial.valid),
    ]
