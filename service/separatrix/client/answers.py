"""The types of the service's answers. They are plain dictionaries, exactly as the API sends them."""

from typing import Any, Literal, NotRequired, TypedDict

Label = bool | int | str


class Notice(TypedDict):
    code: str
    message: str


class Hyperplane(TypedDict):
    label: Label
    weights: list[float] | None
    bias: float
    origin_distance: float | None
    alpha: NotRequired[list[float]]
    margin: NotRequired[float]
    support: NotRequired[list[int]]


class Training(TypedDict):
    rows: int
    converged: bool
    stop_reason: Literal["separated", "solved", "not_separable", "cycle", "max_epochs", "time_limit", "trace_limit"]
    epochs: int
    updates: int
    accuracy: float
    loss: float
    seconds: float


class Trial(TypedDict):
    algorithm: str
    options: dict[str, Any]
    accuracy: float | None
    log_loss: NotRequired[float]
    chosen: bool


class ClassReport(TypedDict):
    label: Label
    rows: float
    precision: float | None
    recall: float | None
    f1: float | None


class ThresholdReport(TypedDict):
    threshold: float
    precision: float
    recall: float | None
    flagged: float


class CalibrationBin(TypedDict):
    predicted: float
    observed: float
    rows: float


class Span(TypedDict):
    start: float | str
    end: float | str
    rows: float
    accuracy: float
    baseline: float
    log_loss: NotRequired[float]


class CrossValidation(TypedDict):
    """A list of models gives only the required fields, `scheme`, `baseline` and `rare_class`."""

    rows: float
    accuracy: float
    rare_class: NotRequired[ClassReport]
    log_loss: NotRequired[float]
    average_precision: NotRequired[float]
    thresholds: NotRequired[list[ThresholdReport]]
    calibration: NotRequired[list[CalibrationBin]]
    standard_error: float
    folds: int
    scheme: NotRequired[Literal["random", "groups", "forward", "blocks"]]
    spans: NotRequired[list[Span]]
    groups: NotRequired[int]
    baseline: NotRequired[float]
    roc_auc: NotRequired[float]
    classes: NotRequired[list[Label]]
    confusion: NotRequired[list[list[float]]]
    per_class: NotRequired[list[ClassReport]]


class ModelSummary(TypedDict):
    id: str
    name: str | None
    version: int
    status: Literal["queued", "training", "ready", "failed"]
    progress: float
    created_at: str
    algorithm: str
    target: str | None
    dataset_id: str | None
    replaced_id: str | None
    learned: NotRequired[bool]
    cross_validation: NotRequired[CrossValidation]
    training: Training | None
    error: NotRequired[dict[str, str]]


class ModelView(ModelSummary):
    options: dict[str, Any]
    request: dict[str, Any] | None
    time_column: str | None
    classes: list[Label]
    columns: list[dict[str, Any]]
    features: list[str]
    scaling: dict[str, list[float]] | None
    hyperplanes: list[Hyperplane]
    threshold: NotRequired[float]
    selection: NotRequired[list[Trial]]
    warnings: list[Notice]


class WordEffect(TypedDict):
    word: str
    effect: float


class Reason(TypedDict):
    column: str | None
    value: float | str | None
    effect: float
    words: NotRequired[list[WordEffect]]


class Prediction(TypedDict):
    label: Label
    score: float
    distance: float | None
    probability: NotRequired[float]
    probabilities: NotRequired[dict[str, float]]
    inputs: NotRequired[dict[str, Any]]
    scores: NotRequired[dict[str, float]]
    contributions: NotRequired[dict[str, float] | None]
    bias: NotRequired[float]
    baseline: NotRequired[float | None]
    reasons: NotRequired[list[Reason] | None]


class Predictions(TypedDict):
    predictions: list[Prediction]
    model_id: str
    version: int
    warnings: list[Notice]


class Point(TypedDict):
    value: float | str | list[float | str]
    effect: float
    lower: NotRequired[float]
    upper: NotRequired[float]
    rows: float
    position: NotRequired[float]


class EmptyCells(TypedDict):
    effect: float
    rows: NotRequired[float]


class TermEffects(TypedDict):
    columns: list[str]
    kind: Literal["line", "curve", "categories", "words", "pair", "calendar"]
    period: NotRequired[Literal["day", "week", "year"]]
    sides: NotRequired[list[str]]
    importance: float
    points: list[Point]
    empty: NotRequired[EmptyCells]


class Effects(TypedDict):
    label: Label
    baseline: float
    rows: float
    terms: list[TermEffects]


class TraceStep(TypedDict):
    step: int
    version: int
    epoch: int
    rows: list[int]
    x: NotRequired[list[float]]
    y: NotRequired[int]
    learning_rate: float | None
    weights: list[float] | None
    bias: float
    alpha: NotRequired[list[float]]
    margins: NotRequired[list[float]]
    errors: NotRequired[list[float]]
    kept: NotRequired[dict[str, Any]]
    loss: NotRequired[float]
    mistakes: NotRequired[int]


class Interval(TypedDict):
    lower: float
    upper: float


class Estimate(Interval):
    estimate: float


class Differences(TypedDict):
    """This model's figures less the other's, each with its paired 95% interval."""

    accuracy: Estimate
    log_loss: NotRequired[Estimate]


class _Figures(TypedDict):
    rows: float
    accuracy: float
    rare_class: NotRequired[ClassReport]
    log_loss: NotRequired[float]
    average_precision: NotRequired[float]
    baseline: float
    roc_auc: float | None
    classes: list[Label]
    per_class: list[ClassReport]


class _Comparison(TypedDict):
    changed: float
    difference: Differences


class _SliceFigures(_Figures):
    accuracy_interval: Interval
    flagged: NotRequired[float]
    confusion: NotRequired[list[list[float]]]


class SliceComparison(_SliceFigures, _Comparison):
    """The other model's figures on the rows of a slice."""


class Slice(_SliceFigures):
    value: Label | float | None
    start: NotRequired[float | str]
    end: NotRequired[float | str]
    pooled: NotRequired[int]
    against: NotRequired[SliceComparison]


class _Metrics(_Figures):
    threshold: NotRequired[float]
    thresholds: NotRequired[list[ThresholdReport]]
    calibration: NotRequired[list[CalibrationBin]]
    confusion: list[list[float]]
    warnings: list[Notice]


class Against(_Metrics, _Comparison):
    id: str
    version: int


class Evaluation(_Metrics):
    accuracy_interval: NotRequired[Interval]
    groups: NotRequired[int]
    against: NotRequired[Against]
    by: NotRequired[str]
    slices: NotRequired[list[Slice]]


class ColumnDrift(TypedDict):
    column: str
    drifted: bool
    psi: float
    shift: float
    label: NotRequired[Label]
    movement: float
    message: str


class LabelShare(TypedDict):
    label: Label
    share: float
    training_share: float | None


class ModelDrift(TypedDict):
    rows: int
    drifted: bool
    columns: list[ColumnDrift]
    labels: list[LabelShare]
    warnings: list[Notice]


class Separability(TypedDict):
    label: Label
    separable: bool | None
    message: str
    hyperplane: NotRequired[dict[str, Any]]
    margin: NotRequired[float]
    mistake_bound: NotRequired[float]
    witness: NotRequired[dict[str, Any]]
