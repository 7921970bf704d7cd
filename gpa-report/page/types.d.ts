// The data that src/html/ embeds. docs/capture-format.md describes `capture`.

/** A string holds what a double cannot; null is a missing value. */
type Stored = number | string | null;

interface StoredValues {
  numbers: Stored[];
  missing: { reason: string; rows: number[] }[];
}

interface CounterInfo {
  name: string;
  group: string;
  unit: string;
  description: string;
  type: "u64" | "f64";
  accuracy: "exact" | "driver-dependent" | "varies";
  additive: boolean;
}

interface StoredColumn {
  counter: CounterInfo;
  values: StoredValues;
  spread?: { minimum: StoredValues; range: StoredValues };
}

interface Device {
  api: string;
  name: string;
  driver: string;
}

interface Stream {
  device: Device;
  period_ns: number;
  dropped: number;
  times_ns: number[];
  markers: [number, number][];
  columns: StoredColumn[];
}

interface Capture {
  program: string[];
  device: Device;
  passes: { source: string; enabled: string[]; skipped: { name: string; reason: string }[] }[];
  repeats: number;
  incomplete?: string[];
  samples: {
    frame: number[];
    id: number[];
    parent: (number | null)[];
    kind: string[];
    label: string[];
    attributes: Record<string, string | undefined>[];
  };
  columns: StoredColumn[];
  streams: Stream[];
  pictures?: { hash: string; frames: number[]; media_type: string; data: string }[];
}

interface Finding {
  rule: string;
  frame: number;
  /** The costliest first. */
  rows: number[];
  subject: string;
  title: string;
  evidence: string;
  advice: string;
  stake: string | null;
}

interface Explanation {
  findings: Finding[];
  /** How many more there are than the page holds. */
  left_out: number;
  notes: string[];
}

interface ListedLine {
  /** Its position in the whole listing. */
  at: number;
  /** Only where it changes. */
  file: string | null;
  number: number | null;
  text: string;
  executions: number | null;
  /** Of the shader's work. */
  share: number;
}

interface ShaderListing {
  hash: string;
  stage: string;
  /** Why there are no lines. */
  problem: string | null;
  weight: number;
  hot_spots: [share: number, place: string][];
  /** How many lines the whole listing has. */
  length: number;
  lines: ListedLine[];
}

type GroupKey = "pipeline" | "pass" | "label";

/** Per counter; null for one that does not add up. */
type Totals = ({ number: Stored; missing: string | null } | null)[];

interface Frame {
  number: number;
  start: number;
  length: number;
  totals: Totals;
}

interface PageData {
  capture: Capture;
  warnings: string[];
  /** Warnings about particular rows, with a line for each of the first few. */
  remarks: { text: string; rows: string[] }[];
  /** The counter that ranks samples until the reader picks another. */
  cost: number | null;
  /** The same for frames and render passes, whose cost is more than that of their commands. */
  frame_cost: number | null;
  never_presents: boolean;
  /** By row, the names of the render passes without a label. */
  names: Record<number, string | undefined>;
  /** Group 0 holds the rows that have no key. */
  groupings: Record<GroupKey, { names: string[]; group_of: number[] }>;
  /** Per picture of the capture. */
  picture_sizes: ([width: number, height: number] | null)[];
  explanation: Explanation;
  has_shaders: boolean;
  /** By pipeline. */
  listings: Record<string, ShaderListing[]>;
  /** Per row, 1 for a command or a sample with nothing inside it. */
  is_item: number[];
  totals: Totals;
  frames: Frame[];
  timeline: {
    explanation: string;
    timed: boolean;
    start: (number | null)[];
    length: number[];
    lane: number[];
  };
}
