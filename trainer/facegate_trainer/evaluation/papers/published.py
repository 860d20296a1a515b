"""The papers' own figures, in per cent, and the claims that they rest on them."""

from typing import NamedTuple

Errors = tuple[float, float]  # False rejects, then false accepts, on the test set.

# The ECOC paper, on XM2VTS. Tables 1 to 3 are by step, where None is the vote.
TABLE_1: dict[float | None, Errors] = {
    0.2: (10.5, 0.1422),
    0.1: (6.5, 0.2772),
    0.05: (5.25, 0.4130),
    0.01: (4.75, 0.6540),
    0.005: (4.75, 0.7111),
    0.001: (4.5, 0.7391),
}
TABLE_2: dict[float | None, Errors] = {
    0.2: (6.75, 0.1676),
    0.1: (4.5, 0.2174),
    0.05: (3.25, 0.3668),
    0.01: (1.25, 0.6495),
    0.005: (1.25, 0.7038),
    0.001: (1.25, 0.7482),
    None: (1.25, 0.6603),
}
TABLE_3: dict[float | None, Errors] = {
    0.2: (15.25, 1.144),
    0.01: (8.0, 1.180),
    0.005: (8.0, 1.239),
    0.001: (8.0, 1.310),
}
TABLES_4_AND_5: dict[str, Errors] = {
    "kernel-25": (0.75, 0.8833),
    "kernel-50": (0.5, 0.8786),
    "kernel-100": (0.75, 1.2455),
    "ecoc-2001-kernel": (0.75, 0.8596),
    "lda-euclidean": (5.5, 7.35),
    "lda-correlation": (2.25, 2.56),
    "lda-gradient": (1.75, 1.70),
}

# The symmetric-transformation paper, on BANCA. Tables 1 and 2, by system and configuration.
BANCA: dict[str, dict[str, Errors]] = {
    "lda-mlp-symmetric": {
        "Mc": (5.13, 4.8),
        "Ud": (12.82, 12.02),
        "Ua": (18.58, 15.86),
        "P": (14.74, 14.26),
    },
    "lda-mlp": {"P": (15.81, 15.38)},
    "org-svm": {"Mc": (6.92, 2.18), "Ud": (34.9, 5.77), "Ua": (41.35, 6.79), "P": (27.72, 4.91)},
    "lda-svm": {"Mc": (11.03, 0.58), "Ud": (62.44, 1.92), "Ua": (66.46, 2.69), "P": (46.62, 1.73)},
}
# Its table 3: WER at R = 0.1, 1 and 10.
WEIGHTED: dict[str, tuple[float, float, float]] = {
    "Mc, g1": (4.458, 6.41, 2.914),
    "Mc, g2": (2.652, 2.724, 0.932),
    "Ud, g1": (10.431, 12.981, 6.061),
    "Ud, g2": (5.711, 14.423, 7.925),
    "Ua, g1": (8.333, 13.462, 5.828),
    "Ua, g2": (12.005, 20.833, 6.702),
    "P, g1": (6.002, 13.141, 4.72),
    "P, g2": (7.469, 15.598, 5.692),
}


class Hypothesis(NamedTuple):
    """A paper's claim that one system makes fewer errors than another."""

    words: str
    better: str
    worse: str
    condition: str | None = None


ECOC_HYPOTHESES = (
    Hypothesis("The bank beats the same rule in LDA space", "ecoc-2001", "lda-2001"),
    Hypothesis("It beats the Euclidean distance", "ecoc-2001", "lda-euclidean"),
    Hypothesis("It beats normalised correlation", "ecoc-2001", "lda-correlation"),
    Hypothesis("It beats the gradient metric", "ecoc-2001", "lda-gradient"),
    Hypothesis("The kernel rule is a little better than mean L1", "ecoc-2001-kernel", "ecoc-2001"),
    Hypothesis("In LDA space, mean L1 beats Euclidean", "lda-2001", "lda-euclidean"),
    Hypothesis("Normalised correlation beats Euclidean", "lda-correlation", "lda-euclidean"),
    Hypothesis(
        "The gradient metric beats normalised correlation", "lda-gradient", "lda-correlation"
    ),
)
SYMMETRY_HYPOTHESES = (
    Hypothesis("The symmetric sample helps on P", "lda-mlp-symmetric", "lda-mlp"),
    *(
        Hypothesis(
            f"LDA/MLP+ beats {name} on {condition or 'P'}", "lda-mlp-symmetric", system, condition
        )
        for name, system in (("ORG/SVM", "org-svm"), ("LDA/SVM", "lda-svm"))
        for condition in (None, "Ud", "Ua")
    ),
)
