"""The table of methods and links. Settings, help, the service and the report all read it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Method:
    module: str
    """The module in `obn_dist.learners` that implements it."""
    title: str
    citation: str
    orients: bool
    """Whether every edge gets a direction. The others report an equivalence class."""
    needs_order: bool
    """Whether unordered variables are refused."""
    limits_parents: bool = False
    """Whether the sample's size limits an item's parents, where the user sets no limit."""
    link: str = "probit"
    """The link where the user names none."""
    own_settings: tuple[str, ...] = ()
    """Which of METHOD_SETTINGS it reads."""


_ORDINAL_PAPER = "Ni, Chen & Wang (2025), Psychometrika"

METHODS = {
    "obn": Method(
        "searches", "ordinal Bayesian network", _ORDINAL_PAPER, orients=True, needs_order=False, limits_parents=True
    ),
    "pc-obn": Method(
        "pc_obn",
        "PC-stable oriented by ordinal regressions",
        _ORDINAL_PAPER,
        orients=True,
        needs_order=True,
        own_settings=("alpha", "graph"),
    ),
    "pc": Method(
        "pc",
        "PC-stable with the Jonckheere-Terpstra test",
        "Colombo & Maathuis (2014), Journal of Machine Learning Research",
        orients=False,
        needs_order=True,
        own_settings=("alpha",),
    ),
    "cbn": Method(
        "cbn",
        "multinomial Bayesian network",
        "Scutari (2010), Journal of Statistical Software",
        orients=False,
        needs_order=False,
    ),
    "osem": Method(
        "osem",
        "ordinal structural EM",
        "Luo, Moffa & Kuipers (2021), Journal of Machine Learning Research",
        orients=False,
        needs_order=True,
        own_settings=("penalty",),
    ),
    "lasso": Method(
        "lasso",
        "lasso with an ordering",
        "Alemi & Vang (2021), the lassobbn package",
        orients=True,
        needs_order=False,
        limits_parents=True,
        link="logit",
        own_settings=("penalty", "interactions"),
    ),
}

METHOD_SETTINGS = frozenset(name for method in METHODS.values() for name in method.own_settings)

LINKS = ("probit", "logit", "loglog", "cloglog", "cauchit")
"""Each is defined in `obn_dist.kernels.links`, which is too slow to import for a list of names."""
