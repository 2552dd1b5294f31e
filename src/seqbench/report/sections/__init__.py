"""The report's sections, in their order."""

from seqbench.report.document import Document
from seqbench.report.sections import (
    ablations,
    breakdowns,
    case_study,
    cost,
    datasets,
    inflation,
    main_tables,
    provenance,
    sweeps,
    training,
    tuning,
    verdicts,
)
from seqbench.report.suite import Suite

_ORDER = (
    verdicts,
    main_tables,
    inflation,
    ablations,
    sweeps,
    tuning,
    training,
    cost,
    breakdowns,
    case_study,
    datasets,
    provenance,
)


def compose(suite: Suite) -> Document:
    sections = [module.section(suite) for module in _ORDER]
    return Document(
        title=suite.manifest.title,
        description=suite.manifest.description,
        tally=verdicts.counts(suite),
        warnings=provenance.warnings(suite),
        sections=[section for section in sections if section.topics],
    )
