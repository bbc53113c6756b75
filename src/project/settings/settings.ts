import * as z from "zod";
import { valueAt } from "../../base/json.js";
import { SETTINGS, type Setting } from "./schema.js";

type Table = typeof SETTINGS;
type Key = keyof Table;
type InstallKey = { [K in Key]: Table[K]["readBy"] extends "install" ? K : never }[Key];

/** An operator's settings, normalized. One that is not set is absent. */
export type Settings = { [K in Key]?: ReturnType<Table[K]["normalize"]> };

/** The settings that installing reads. Format 1 stores its two with their defaults, so they are always present. */
export type InstallSettings = Pick<Settings, InstallKey> & {
  [K in "namespace" | "ignoreFields"]: NonNullable<Settings[K]>;
};

export type ReadinessRule = NonNullable<Settings["readiness"]>[number];

const entries: [string, Setting][] = Object.entries(SETTINGS);

/** The settings as optional keys of an object schema. */
export const settingKeys = Object.fromEntries(
  entries.map(([key, { schema, description }]) => [key, schema.optional().describe(description)]),
) as { [K in Key]: z.ZodOptional<Table[K]["schema"]> };

/** Validates and normalizes the settings in an object that someone published, and drops its other keys. */
export const publishedSettings = z.object(settingKeys).transform(normalizeSettings);

export function normalizeSettings(written: z.output<z.ZodObject<typeof settingKeys>>): Settings {
  return mapSettings(written, (value, { normalize }) => normalize(value));
}

/** Only the settings of an operator's config or of a component. */
export function settingsOf(source: Settings): Settings {
  return mapSettings(source, (value) => value);
}

/** Only the settings that are stored with an operator's rendered objects. */
export function installSettingsOf(source: InstallSettings): InstallSettings {
  return mapSettings(source, (value, { readBy }) => (readBy === "install" ? value : undefined)) as InstallSettings;
}

function mapSettings(source: object, map: (value: unknown, setting: Setting) => unknown): Settings {
  return Object.fromEntries(
    entries.flatMap(([key, setting]) => {
      const value = valueAt(source, key);
      const mapped = value === undefined ? undefined : map(value, setting);
      return mapped === undefined ? [] : [[key, mapped]];
    }),
  );
}
