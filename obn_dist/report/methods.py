"""A methods paragraph that says what this run did, ready to adapt for a paper."""

from dataclasses import dataclass

from obn_dist.analysis.record import Analysis
from obn_dist.catalogue import METHODS
from obn_dist.settings import Settings
from obn_dist.version import __version__

_FRIEDMAN = "Friedman, Goldszmidt & Wyner (1999)"
_RAO = "Rao & Wu (1988)"
_SCUTARI = "Scutari & Nagarajan (2013)"

_REFERENCES = {
    "Colombo & Maathuis (2014)": "Colombo, D., & Maathuis, M. H. (2014). Order-independent constraint-based causal "
    "structure learning. Journal of Machine Learning Research, 15.",
    _FRIEDMAN: "Friedman, N., Goldszmidt, M., & Wyner, A. (1999). Data analysis with Bayesian networks: A bootstrap "
    "approach. Proceedings of the 15th Conference on Uncertainty in Artificial Intelligence.",
    "Luo, Moffa & Kuipers (2021)": "Luo, X. G., Moffa, G., & Kuipers, J. (2021). Learning Bayesian networks from "
    "ordinal data. Journal of Machine Learning Research, 22.",
    "Ni, Chen & Wang (2025)": "Ni, Y., Chen, S., & Wang, Z. (2025). Causal structural modeling of survey "
    "questionnaires via a bootstrapped ordinal Bayesian network approach. Psychometrika.",
    _RAO: "Rao, J. N. K., & Wu, C. F. J. (1988). Resampling inference with complex survey data. Journal of the "
    "American Statistical Association, 83.",
    "Scutari (2010)": "Scutari, M. (2010). Learning Bayesian networks with the bnlearn R package. Journal of "
    "Statistical Software, 35(3).",
    _SCUTARI: "Scutari, M., & Nagarajan, R. (2013). Identifying significant edges in graphical models of molecular "
    "networks. Artificial Intelligence in Medicine, 57(3).",
}

_CRITERIA = {
    "bic": "BIC",
    "aic": "AIC",
    "balanced": "the balanced criterion of obn_dist, which prices the presence of an edge as BIC does and its "
    "direction as AIC does",
}
_REGRESSION = "a cumulative-link ({link}) regression on its direct causes, with one effect per level of each cause"
_DETAILS = {
    "obn": f"Each item was modelled by {_REGRESSION}. Networks were scored by {{criterion}}, and found by {{search}}.",
    "pc-obn": f"Edges left undirected were oriented by comparing both directions, each as {_REGRESSION}.",
    "cbn": "Networks were scored by the multinomial BIC, and found by {search}.",
    "osem": "Each item was modelled as a thresholded normal variable, with a Gaussian network among those variables.",
    "lasso": "Each item was regressed on the items of earlier tiers, with the {link} link and an L1 penalty.",
}
"""What each method does, beyond its title in the catalogue."""


@dataclass(frozen=True)
class Methods:
    paragraph: str
    assumptions: str
    references: list[str]


def describe(analysis: Analysis, rule: str, rows: int, groups: int = 0) -> Methods:
    """`rule` is the consensus's. With `groups`, the analysis stands for each of that many."""
    settings = analysis.settings
    method = METHODS[settings.method]
    version = analysis.summary.get("versions", {}).get("obn_dist", __version__)
    if groups:
        apart = f", separately in each of {groups} groups by {settings.grouping_name}"
    else:
        apart = f" with {settings.grouping_name} = {analysis.summary['group']}" if settings.by else ""
    citation = method.citation.partition("), ")[0] + ")"
    sentences = [
        f"We analysed {len(analysis.items)} items from {rows:,} respondents{apart}, using obn_dist {version} "
        f"(seed {settings.seed}). The method ({method.title}) follows {citation}.",
        *_tuning(settings),
        _DETAILS.get(settings.method, "").format(
            link=settings.link, criterion=_CRITERIA[settings.criterion], search=_search(settings)
        ),
        *_constraints(settings),
        _limit_by_size(analysis, groups),
        *_data(settings),
        *_resampling(settings, rule),
        _verdicts(settings),
    ]
    paragraph = " ".join(filter(None, sentences))
    references = {citation: f"{method.citation}."} | _REFERENCES
    cited = sorted(entry for key, entry in references.items() if key in paragraph)
    return Methods(paragraph, _assumptions(settings), cited)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _search(settings: Settings) -> str:
    if settings.search == "order":
        return f"a search over orders of the items, with {_counted(settings.restarts, 'round')} of perturbation"
    if settings.search == "hill-climb":
        others = f" and {_counted(settings.restarts - 1, 'random graph')}" if settings.restarts > 1 else ""
        return f"hill climbing from the empty graph{others}"
    return "an exact search"


def _tuning(settings: Settings) -> list[str]:
    if settings.graph is not None:
        return ["The edges were supplied by the analyst, in place of those that the tests would find."]
    sentences = []
    if settings.method in ("pc", "pc-obn"):
        sentences.append(f"Independence was tested by the Jonckheere-Terpstra test at level {settings.alpha:g}.")
    if settings.penalty is not None:
        sentences.append(f"The penalty was set to {settings.penalty:g}.")
    if settings.interactions > 1:
        sentences.append(f"Products of up to {settings.interactions} binary items were allowed.")
    return sentences


def _constraints(settings: Settings) -> list[str]:
    stated = []
    if known := settings.constraints:
        counts = {"ordered tier": known.ordering, "forbidden edge": known.forbidden, "required edge": known.required}
        stated = [_counted(len(listed), noun) for noun, listed in counts.items() if listed]
    if settings.max_parents is not None:
        stated.append(f"a limit of {settings.max_parents} on each item's direct causes")
    return [f"Prior knowledge was imposed: {', '.join(stated)}."] if stated else []


def _limit_by_size(analysis: Analysis, groups: int) -> str:
    settings = analysis.settings
    if groups and METHODS[settings.method].limits_parents and settings.max_parents is None:
        return "The number of an item's direct causes was limited according to the group's size."
    limit = analysis.summary.get("details", {}).get("max_parents")
    return f"Given the sample size, an item could have at most {limit} direct causes." if limit else ""


def _data(settings: Settings) -> list[str]:
    if settings.missing == "drop":
        sentences = ["Respondents with any missing answer were left out."]
    else:
        afresh = ", afresh in each resample" if settings.bootstrap else ""
        sentences = [f"Any missing answers were imputed from an ordinal model{afresh}."]
    columns = {"weights": settings.weights, "strata": settings.strata, "clusters": settings.clusters}
    if design := [f"{role} ({column})" for role, column in columns.items() if column]:
        listed = " and ".join(filter(None, [", ".join(design[:-1]), design[-1]]))
        weighted = "Every likelihood was weighted. " if settings.weights else ""
        sentences.append(f"{weighted}The sampling {listed} determined the effective sample size.")
    return sentences


def _resampling(settings: Settings, rule: str) -> list[str]:
    if not settings.bootstrap:
        return ["The data were not resampled, so the network shown is one estimate, of unknown stability."]
    drawn = f", drawn by the rescaled bootstrap of {_RAO}" if settings.strata or settings.clusters else ""
    estimated = f", as in {_SCUTARI}" if "estimated" in rule else ""
    return [
        f"Following {_FRIEDMAN}, the network was learned anew on each of {settings.bootstrap:,} bootstrap "
        f"resamples{drawn}. The strength of a pair of items is the share of resamples that join them, and the "
        "probability of an edge the share that join them in its direction; the Monte Carlo standard error of either "
        f"is at most {0.5 / settings.bootstrap**0.5:.3f}. The consensus network holds the pairs with {rule}{estimated}."
    ]


def _verdicts(settings: Settings) -> str:
    if not METHODS[settings.method].orients:
        return "The method identifies a network only up to its equivalence class, so some edges have no direction."
    return (
        "An edge was called directed only if the resamples agreed on its direction and it fitted clearly better than "
        "a rival model in which the two items share a hidden cause."
    )


def _assumptions(settings: Settings) -> str:
    gaps = "completely at random" if settings.missing == "drop" else "at random, given the other answers"
    return (
        "Reading an arrow as a cause assumes that the items have no feedback loops, that no unmeasured variable causes "
        "two of them, that inclusion in the sample does not depend on them beyond what any weights correct, that the "
        f"model of each item is about right, and that answers are missing {gaps}. The verdicts probe hidden causes and "
        "the model's fit, but passing is no proof. Strengths measure stability under resampling, and are not the "
        "probability that an edge is real."
    )
