import type { KindInfo } from "../manifest/kinds.js";
import type { Component } from "./component.js";
import type { LockedCopy } from "./files/lock.js";

/** The file that lists the contents of a package that `lading pack` made. */
export const PACKED_INDEX = "operators.json";

export interface PackedIndex {
  formatVersion: number;
  operators: {
    id: string;
    needs: string[];
    /** The pinned version comes first. */
    versions: {
      /** `local` for a local source that has no version. */
      version: string;
      /** The component, without what is in `files`. */
      settings: Omit<Component, "manifests" | "schemas" | "chart" | "notes">;
      /** As in the lock, with paths from the package's root. */
      files: LockedCopy["files"];
    }[];
  }[];
  substitutions: Record<string, string>;
  /** The kinds that the pinned operators define, so that one operator can be rendered without reading the others. */
  kinds: Record<string, KindInfo>;
}
