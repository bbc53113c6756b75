import { isIP } from "node:net";

const LABEL = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?";
const DNS_LABEL = new RegExp(`^${LABEL}$`);
const DNS_SUBDOMAIN = new RegExp(`^${LABEL}(?:\\.${LABEL})*$`);
const NAME_PART = /^[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?$/;

export const isDnsLabel = (text: string) => text.length <= 63 && DNS_LABEL.test(text);
export const isDnsSubdomain = (text: string) => text.length <= 253 && DNS_SUBDOMAIN.test(text);
export const isLabelValue = (text: string) => text === "" || NAME_PART.test(text);

/** A label's key: a name, with or without a domain and a slash before it. */
export function isQualifiedName(text: string): boolean {
  const slash = text.indexOf("/");
  return NAME_PART.test(text.slice(slash + 1)) && (slash === -1 || isDnsSubdomain(text.slice(0, slash)));
}

function isDate(text: string): boolean {
  const time = Date.parse(text);
  return /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(time) && new Date(time).toISOString().startsWith(text);
}

function isDateTime(text: string): boolean {
  const [date = "", time = ""] = text.toLowerCase().split("t");
  return isDate(date) && /^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d)$/.test(time);
}

/** The server still reads the leading zeros that Go's own parser has since refused. */
function ipFamily(text: string): number {
  return text.includes("%") ? 0 : isIP(text.replace(/(?<=^|[.:])0+(?=[\da-f])/gi, ""));
}

function isCidr(text: string): boolean {
  const [, address = "", bits] = /^(.*)\/(\d+)$/.exec(text) ?? [];
  const family = ipFamily(address);
  return family !== 0 && Number(bits) <= (family === 4 ? 32 : 128);
}

function isDuration(text: string): boolean {
  const asGo = /^[-+]?(0|((\d+(\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h))+)$/;
  const inWords = /\d\s*((ns|us|µs|ms|s|m|h|hr|d|w|wk)(?![a-zµ])|nano|micro|milli|sec|min|hour|day|week)/i;
  return asGo.test(text) || inWords.test(text);
}

function isUuid(version: string, variant: string): (text: string) => boolean {
  const hex = (count: number) => `[0-9a-f]{${count}}`;
  const shape = new RegExp(`^${hex(8)}-?${hex(4)}-?${version}${hex(3)}-?${variant}${hex(3)}-?${hex(12)}$`, "i");
  return (text) => shape.test(text);
}

/** Whether the server accepts the text, or undefined if that cannot be decided offline. */
type FormatTest = (text: string) => boolean | undefined;

/** For a format that is only approximated: `valid` matches a subset of it, and `plausible` a superset. */
const approximate =
  (valid: RegExp, plausible: RegExp): FormatTest =>
  (text) =>
    valid.test(text) ? true : plausible.test(text) ? undefined : false;

const undecidable: FormatTest = () => undefined;

const FORMATS: Record<string, FormatTest> = {
  byte: (text) => text.length % 4 === 0 && /^[A-Za-z0-9+/]+={0,2}$/.test(text),
  date: isDate,
  datetime: isDateTime,
  duration: isDuration,
  ipv4: (text) => ipFamily(text) !== 0 && text.includes("."),
  ipv6: (text) => ipFamily(text) !== 0 && text.includes(":") && (isIP(text) !== 0 || undefined),
  cidr: isCidr,
  uuid: isUuid("[0-9a-f]", "[0-9a-f]"),
  uuid3: isUuid("3", "[0-9a-f]"),
  uuid4: isUuid("4", "[89ab]"),
  uuid5: isUuid("5", "[89ab]"),
  bsonobjectid: (text) => /^[0-9a-f]{24}$/i.test(text),
  hexcolor: (text) => /^#?([0-9a-f]{3}){1,2}$/i.test(text),
  uri: approximate(
    /^([a-z][a-z\d+.-]*:\/\/[\w.-]+(:\d+)?(?=\/|$)|(?=\/))[\w/.~?=&:@+,-]*$/i,
    /^([a-z][a-z\d+.-]*:|\/|\*$)/i,
  ),
  email: approximate(/^[\w+-]+(\.[\w+-]+)*@[\w-]+(\.[\w-]+)*$/, /.@./),
  hostname: approximate(
    /^(?=.{1,255}$)(([a-z\d]([a-z\d-]{0,61}[a-z\d])?\.)+[a-z]{2,63}|[a-z\d]{1,63})$/i,
    /^[^\s_/:@]+$/,
  ),
  mac: approximate(/^[\da-f]{2}([:-])([\da-f]{2}\1){4}[\da-f]{2}$/i, /^[\da-f:.-]{12,}$/i),
  // Servers before 1.34 do not know these two, and let anything through.
  k8sshortname: (text) => isDnsLabel(text) || undefined,
  k8slongname: (text) => isDnsSubdomain(text) || undefined,
  isbn: undecidable,
  isbn10: undecidable,
  isbn13: undecidable,
  creditcard: undecidable,
  ssn: undecidable,
  rgbcolor: undecidable,
};

/** The test for a string's `format`. The server ignores the formats that have none. */
export function formatTest(format: string | undefined): FormatTest | undefined {
  const name = format?.replaceAll("-", "") ?? "";
  return Object.hasOwn(FORMATS, name) ? FORMATS[name] : undefined;
}
