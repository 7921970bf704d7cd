// The data that src/html.rs embeds. docs/capture-format.md describes `capture`.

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
}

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
