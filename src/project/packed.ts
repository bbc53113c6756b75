import type { KindInfo } from "../manifest/kinds.js";
import type { Component } from "./component.js";
import type { LockedCopy } from "./files/lock.js";

/** The table of contents of a package that `lading pack` made. */
export const PACKED_INDEX = "operators.json";
export const PACKED_FORMAT = 1;

export interface PackedVersion {
  /** `local` for a local source that has none. */
  version: string;
  /** How the manifests are rendered. */
  settings: Omit<Component, "manifests" | "schemas" | "chart">;
  /** As in the lock, with paths from the package's root. */
  files: LockedCopy["files"];
}

export interface PackedOperator {
  id: string;
  needs: string[];
  /** The pinned one first. */
  versions: PackedVersion[];
}

export interface PackedIndex {
  formatVersion: typeof PACKED_FORMAT;
  operators: PackedOperator[];
  substitutions: Record<string, string>;
  /** What the pinned operators define, by `Kind.group`, so that one can be rendered without reading the others. */
  kinds: Record<string, KindInfo>;
}
