"""Whether a model's training rows can be separated, with the proof."""

import math

from separatrix.common.errors import quoted
from separatrix.common.schema import Label, Omissible, Schema
from separatrix.learning.compiled.rows import squared_lengths
from separatrix.learning.fit import overflow_refused
from separatrix.learning.problem import Report
from separatrix.learning.separability.proofs import Separator, Witness
from separatrix.learning.separability.search import prove
from separatrix.runtime.registry import StoredModel
from separatrix.runtime.service import Service
from separatrix.workflows.segments import Segment, load_segment

_OVERLAP = (
    "The two sides overlap, so a linear perceptron cannot converge. Check the labels of the witness rows, or use the "
    "algorithm auto, or dual_perceptron with a kernel."
)
_OVERLAP_WITH_THE_REST = (
    "No single hyperplane separates it from all the others. Hyperplanes that are trained together, as by the algorithm "
    'auto or with options.multiclass "joint", may still separate every class.'
)


class SeparatingHyperplane(Schema):
    weights: list[float]
    bias: float


class WitnessRows(Schema):
    rows: list[int]
    labels: list[Label]
    coefficients: list[float]
    """They sum to 1 on each side, and both sides mix to the same point."""
    residual: float
    """How far apart rounding leaves the two mixes. No gap between the sides is wider."""


class Separability(Schema):
    label: Label
    version: int
    separable: bool | None
    """Null if neither proof was found."""
    message: str
    hyperplane: Omissible[SeparatingHyperplane] = None
    margin: Omissible[float] = None
    radius: Omissible[float] = None
    """R: the longest row, with a 1 appended."""
    augmented_margin: Omissible[float] = None
    """γ: the least y·g(x) over the length of (w, b)."""
    mistake_bound: Omissible[float] = None
    """Novikoff's (R/γ)², on the updates of a perceptron that starts from zero, without scaling or weights."""
    witness: Omissible[WitnessRows] = None

    @property
    def nbytes(self) -> int:
        return 6 * len(self.model_dump_json())


@overflow_refused()
def separability(service: Service, model: StoredModel, k: int, version: int | None, report: Report) -> Separability:
    segment = load_segment(service, model, version)
    name = f"separability of {model.id}, version {segment.version}, hyperplane {k}"
    key = (model.id, name, model.preprocessor.feature_map.width)  # Feedback can add features.
    # An undecided result is shared only by the requests that waited for it. A later request starts a new search.
    if (known := service.data.peek(key)) and known.separable is None:
        service.data.forget([name])
    return service.data.get(key, lambda: _search(segment, k, report))


def _search(segment: Segment, k: int, report: Report) -> Separability:
    data = segment.data.collect(report)
    problem = data.problem.collect()
    proof = prove(problem.X, problem.signs_of(slice(None), k), data.limits.max_proof_seconds, report)
    model = segment.model
    label = model.snapshot.hyperplanes[k].label
    about = {"label": label, "version": segment.version}
    has_two_classes = len(model.preprocessor.classes) == 2
    scope = "" if has_two_classes else f"This is one class against the rest: {quoted(label)}. "
    if isinstance(proof, Separator):
        radius = math.sqrt(squared_lengths(problem.X).max())
        ratio = radius / proof.augmented_margin
        return Separability(
            **about,
            separable=True,
            message=f"{scope}A hyperplane has every row on its own side, "
            "so a perceptron converges if it has enough epochs.",
            hyperplane=SeparatingHyperplane(weights=proof.w[:-1].tolist(), bias=proof.w[-1]),
            margin=_if_finite(proof.margin),
            radius=_if_finite(radius),
            augmented_margin=proof.augmented_margin,
            mistake_bound=_if_finite(ratio * ratio),
        )
    if isinstance(proof, Witness):
        [examples] = data.parts
        return Separability(
            **about,
            separable=False,
            message=scope + (_OVERLAP if has_two_classes else _OVERLAP_WITH_THE_REST),
            witness=WitnessRows(
                rows=examples.rows[proof.rows].tolist(),
                labels=[model.preprocessor.classes[at] for at in examples.classes[proof.rows]],
                coefficients=proof.coefficients.tolist(),
                residual=proof.residual,
            ),
        )
    message = "Neither proof was found within the time limit (SEPARATRIX_MAX_PROOF_SECONDS) and float64's precision."
    return Separability(**about, separable=None, message=scope + message)


def _if_finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
