// The shapes of the service's answers, as far as the page reads them, and of the page's own state.

export type Label = string | number | boolean;
export type Cell = Label | null;
// biome-ignore lint/suspicious/noExplicitAny: Options and fields follow schemas that only the service knows.
export type Fields = Record<string, any>;

export interface Notice {
  code: string;
  message: string;
}

export interface Schema {
  type?: string;
  properties?: Record<string, Schema>;
  anyOf?: Schema[];
  oneOf?: Schema[];
  enum?: unknown[];
  const?: unknown;
  default?: unknown;
  description?: string;
  discriminator?: unknown;
  $ref?: string;
  $defs?: Record<string, Schema>;
}

export interface Algorithm {
  name: string;
  summary: string;
  options: Schema;
}

export interface Column {
  name: string;
  type: string;
  kind?: string;
  unit?: string;
  decimal?: string;
  categories?: string[];
}

export interface Weights {
  /** Null for a nonlinear kernel. */
  weights: number[] | null;
  bias: number;
  alpha?: number[];
}

export interface Hyperplane extends Weights {
  label: Label;
  stop_reason: string;
  /** An SVM's support vectors. Its `alpha` is in the same order. */
  support?: number[];
}

export interface Matrices {
  correlation?: number[][];
  cross_correlation?: number[];
  means?: (number[] | null)[];
  priors?: number[];
  scatter?: number[][];
  rank?: number;
}

export interface ClassReport {
  label: Label;
  rows: number;
  precision: number | null;
  recall: number | null;
}

export interface Figures {
  rows: number;
  accuracy: number;
  baseline?: number;
  rare_class?: ClassReport;
  roc_auc?: number;
  confusion?: number[][];
  per_class?: ClassReport[];
  thresholds?: { threshold: number; precision: number; recall: number | null; flagged: number }[];
}

export interface Span {
  start: number | string;
  end: number | string;
  rows: number;
  accuracy: number;
  baseline: number;
  log_loss?: number;
}

export interface CrossValidation extends Figures {
  /** A model stored by an earlier release has none. */
  scheme?: "random" | "groups" | "forward" | "blocks";
  spans?: Span[];
  standard_error: number;
  folds: number;
  groups?: number;
}

export interface Training {
  rows: number;
  stop_reason: string;
  epochs: number;
  updates: number;
  accuracy: number;
  rank?: number;
}

export interface Summary {
  id: string;
  name: string | null;
  version: number;
  learned?: boolean;
  status: string;
  progress: number;
  created_at: string;
  dataset_id: string | null;
  algorithm: string;
  target: string;
  training: Training | null;
  cross_validation?: CrossValidation;
  error?: { detail: string };
}

export interface Model extends Summary {
  training: Training;
  options: Fields;
  /** Null if the model was stored without it. */
  request: Fields | null;
  time_column: string | null;
  classes: Label[];
  columns: Column[];
  features: string[];
  scaling: { mean: number[]; scale: number[] } | null;
  hyperplanes: Hyperplane[];
  threshold?: number;
  selection?: unknown[];
  warnings: Notice[];
}

export interface TermAxis {
  type: string;
  column: string;
  knots?: number[];
  low?: number;
  high?: number;
  reach?: number;
}

export interface Recipe {
  encoding: { columns: string[]; terms?: { axes: TermAxis[] }[]; conventions?: { missing_values?: string[] } };
  weight_column?: string | null;
  layout?: string[] | null;
}

export interface Step extends Weights {
  step: number;
  version: number;
  epoch: number;
  rows: number[];
  x?: number[];
  y?: number;
  learning_rate?: number | null;
  margin?: number;
  margins?: number[];
  errors?: number[];
  kept?: Weights;
  loss?: number;
}

export interface TracePage {
  total: number;
  initial: Weights;
  steps: Step[];
}

export interface Proof {
  separable: boolean | null;
  margin?: number;
  mistake_bound?: number;
  witness?: { rows: number[] };
}

export interface PreviewColumn extends Column {
  missing: number;
  role: string;
  note?: string;
}

export interface Preview {
  rows: number;
  reading: Fields;
  target: string | null;
  classes: Label[] | null;
  columns: PreviewColumn[];
  preview: Cell[][];
  warnings: Notice[];
  error: { detail: string } | null;
}

/** An effect, with its 95% interval if the model has one. */
export interface Estimate {
  effect: number;
  lower?: number;
  upper?: number;
}

export interface Term {
  columns: string[];
  kind: string;
  period?: "day" | "week" | "year";
  sides?: string[];
  importance: number;
  points: (Estimate & { value: Label | Label[]; rows: number; position?: number })[];
  empty?: { effect: number; rows?: number };
}

export interface Prediction {
  label: Label;
  score: number;
  probabilities?: Record<string, number>;
  baseline?: number | null;
  reasons?: Reason[] | null;
}

export interface Reason {
  column: string | null;
  value: Cell;
  effect: number;
  words?: { word: string; effect: number }[];
}

export interface Drift {
  rows: number;
  drifted: boolean;
  columns: { column: string; drifted: boolean; shift: number; label?: Label; message: string }[];
  labels: { label: Label; share: number; training_share: number | null }[];
  warnings: Notice[];
}

export interface Slice extends Figures {
  value: Cell;
  accuracy_interval: { lower: number; upper: number };
  flagged?: number;
}

export interface Interval {
  estimate: number;
  lower: number;
  upper: number;
}

export interface Against extends Figures {
  changed: number;
  difference: { accuracy: Interval; log_loss?: Interval };
}

export interface Evaluation extends Figures {
  log_loss?: number;
  slices?: Slice[];
  against?: Against;
  warnings: Notice[];
}

/** What a model is trained from. With a `fileName`, the fields go in a form beside that file. */
export interface TrainingRequest {
  fields: Fields;
  fileName?: string;
  reading?: Fields;
}

/** A fit that has no result: it is under way, or it ended without one. */
export interface Fit {
  stage: "opening" | "uploading" | "queued" | "training" | "retrying" | "cancelled" | "failed";
  id?: string;
  progress?: number;
  error?: Error;
}

export interface Size {
  width: number;
  height: number;
}

export interface Point {
  x: number[];
  label: Label;
}

/** Points that can be edited. `frame` holds the range of each axis. */
export interface PointSet {
  sample: string | null;
  names: string[];
  classes: Label[];
  positive: Label;
  points: Point[];
  frame: number[][];
  /** What a stored model's request said about deciding and validating. */
  fields?: Fields;
}

/** The rows of a stored model that cannot be edited, as the fields that name them in a request. */
export interface StoredRows {
  points: null;
  fields: Fields;
}

/** The data and options of the Learn view. It is never changed, only replaced. */
export interface Setup {
  data: PointSet | StoredRows;
  algorithm: string;
  options: Fields;
  /** The options that the service may have worked out from this data, since they came from a stored model. */
  resolved: string[];
  /** Whether it was worked out from a stored model, and so is not exactly what was asked for. */
  isRecovered?: boolean;
  /** The service's reason, if exact arithmetic was wanted and float64 was used. */
  whyInexact?: string;
}

/** A training row. `x` holds its features, and `at` its place if the model has two axes. */
export interface Row extends Point {
  index: number;
  at?: number[];
}

export interface Axes {
  titles: string[];
  /** Turns features into a place. */
  place: (x: number[]) => number[];
  /** Turns a place into features. It is null if they are the same. */
  encode: ((at: number[]) => number[]) | null;
}

/** One hyperplane of a trained model, with the setup and the request that it came from. */
export interface Run {
  setup: Setup;
  request: TrainingRequest;
  model: Model;
  label: Label;
  rows: Row[];
  total: number;
  axes: Axes | null;
  trace: import("./learn/trace.js").Trace;
}

/** A step of a run, and the one before it. */
export interface Moment {
  before: Step;
  step: Step;
}

export interface LearnState {
  setup: Setup;
  undo: Setup["data"][];
  fit: Fit | null;
  run: Run | null;
  moment: Moment | null;
  /** The class whose line was shown last. It outlasts the run, so that the next one shows the same. */
  label: string | null;
  /** The id of a model that the next fit replaces. */
  draft: string | null;
  /** The step that the player wants. `moment` follows once it is loaded. */
  position: number;
  isPlaying: boolean;
  speed: string;
  /** The position among the classes of the one that a click adds. */
  tool: number | "erase";
  selected: number | null;
  cursor: number[] | null;
  /** A press on the plot. `to` is set once it has dragged a point. */
  drag: { start: number[]; index: number | null; hasMoved: boolean; to?: number[] } | null;
  plotSize: Size | null;
  /** The table of points while it is open: its cells as typed, and what is wrong with them. */
  typed: { names: string[]; cells: string[][]; error?: string } | null;
  /** The algorithm that is laid beside the chosen one, or empty for none. */
  versus: string;
  /** The step at which both are shown. */
  versusStep: number;
}

export type Source = { file: File } | { file: null; datasetId: string };

/** What has been chosen about a table. It is never changed, only replaced. */
export interface Choices {
  reading: Fields;
  target: string | null;
  positive: Label | null;
  use: Map<string, boolean>;
  types: Map<string, string>;
  /** For a number, `increasing` or `decreasing`, or empty for neither. */
  directions: Map<string, string>;
  missingValues: string[];
  weight: string;
  group: string;
  /** The time column: a name, false for none, or null to have it found. */
  time: string | false | null;
  algorithm: string;
  options: Fields;
  /** The fields of a stored model's request for which the page has no control. */
  kept: Fields;
  /** The columns that such a request names. The table has them, though a preview of a wide one may not list them. */
  named: string[];
}

/** A model in the Your data view, with all that is being tried on it. */
export interface Result {
  model: Model;
  /** Null while it is the model's own. */
  threshold: number | null;
  /** A threshold or a goal, as it is being typed. */
  goal: { kind: string; text: string };
  isSaving: boolean;
  saveError: Error | null;
  label: Label;
  termsShown: number;
  cells: Map<string, string>;
  fileToScore: File | null;
  fileToCheck: File | null;
  /** The column that breaks the checked file down, and the id of the model to compare with. Each may be empty. */
  by: string;
  against: string;
  name: string;
  isNameTaken: boolean;
  dialect: string;
  table: string;
  hasSqlReasons: boolean;
}

export interface DataState {
  source: Source | null;
  choices: Choices;
  /** The request of the fit or of the result. An imported model has none. */
  request: TrainingRequest | null;
  isEditing: boolean;
  fit: Fit | null;
  result: Result | null;
}

/** The answer to a question. It has neither a value nor an error while it is awaited. */
export interface Answer<T> {
  question: unknown[];
  value?: T;
  error?: Error;
  /** The last value whose question had the same first part. */
  earlier?: T;
  controller: AbortController;
  retry: () => void;
}

export type View = "learn" | "data";

export interface State {
  view: View | null;
  algorithms: Algorithm[];
  /** Why the page could not start. */
  failure: Error | null;
  notice: string | null;
  /** The label of the button that has just copied its text. */
  copied: string | null;
  isDropping: boolean;
  /** It is set while the model of a link is being looked up. */
  opening: AbortController | null;
  keyRequest: { wasRefused: boolean; settle: (key: string | null) => void } | null;
  library: { limit: number } | null;
  answers: Map<unknown, Answer<unknown>>;
  learn: LearnState;
  data: DataState;
}

/** What the browser's history keeps beside the address, so that a reload finds what was asked for. */
export interface Saved {
  learn: { id?: string; setup: Setup; draft: string | null };
  data: { id?: string; request: TrainingRequest | null };
}
