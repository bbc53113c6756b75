// Compares two declarations of one type. Assignability would not do: it misses a removed optional property, and it
// refuses a new member of a union that the package gives out, which is an addition.

/** `in` is for a value that a user's program gives to the package, and `out` for one that it gets. */
type Way = "in" | "out";
type Reverse<W extends Way> = W extends "in" ? "out" : "in";

type Primitive = string | number | bigint | boolean | symbol | null | undefined;
type Callable = (...args: never) => unknown;
type Constructor = abstract new (...args: never) => unknown;
type Identical<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
type IsNever<T> = [T] extends [never] ? true : false;

type Widened<T> = T extends string
  ? string
  : T extends number
    ? number
    : T extends boolean
      ? boolean
      : T extends Primitive
        ? T
        : object;
type NamedKeys<T> = keyof { [Key in keyof T as string extends Key ? never : number extends Key ? never : Key]: 0 } &
  keyof T;
type RequiredKeys<T> = {
  [Key in NamedKeys<T>]: Partial<Pick<T, Key>> extends Pick<T, Key> ? never : Key;
}[NamedKeys<T>];
type Name<Key> = Key extends string | number ? Key : "<symbol>";

/** The member of the union `New` that takes the place of the object `Old`, found by `type` or `op` if it has one. */
type Counterpart<Old, New> = New extends Primitive | readonly unknown[]
  ? never
  : Old extends { type: infer Tag }
    ? WithTag<New, "type", Tag>
    : Old extends { op: infer Tag }
      ? WithTag<New, "op", Tag>
      : New;
type WithTag<New, Key extends string, Tag> = Key extends keyof New
  ? IsNever<New[Key] & Tag> extends true
    ? never
    : New
  : New;

/** A union of texts, one for each way in which code written against `Old` may fail with `New`, or else `never`. */
export type Breaks<Old, New, W extends Way, At extends string, Depth extends 0[] = []> =
  Identical<Old, New> extends true
    ? never
    : Depth["length"] extends 12
      ? never
      : unknown extends Old
        ? W extends "out"
          ? never
          : unknown extends New
            ? never
            : `${At} no longer takes any value`
        : unknown extends New
          ? W extends "in"
            ? never
            : `${At} is now unknown`
          : MemberBreaks<Old, New, W, At, [...Depth, 0]> | (W extends "out" ? NewMembers<Old, New, At> : never);

/** More literals or more kinds of object may come out, but no value of another type. */
type NewMembers<Old, New, At extends string> =
  IsNever<Old> extends true
    ? never
    : [Widened<New>] extends [Widened<Old>]
      ? never
      : undefined extends Old
        ? [Old] extends [undefined]
          ? never
          : `${At} may be of another type`
        : `${At} may be of another type`;

type MemberBreaks<Old, New, W extends Way, At extends string, Depth extends 0[]> = Old extends Primitive
  ? Old extends New
    ? never
    : [Old, W] extends [null | undefined, "out"]
      ? never
      : `${At} lost ${string extends Old ? "string" : number extends Old ? "number" : Old extends symbol ? "symbol" : `${Exclude<Old, symbol>}`}`
  : Old extends Constructor
    ? [New] extends [Constructor]
      ?
          | ParameterBreaks<ConstructorParameters<Old>, ConstructorParameters<New>, Reverse<W>, At, Depth>
          | Breaks<InstanceType<Old>, InstanceType<New>, W, At, Depth>
      : `${At} is no longer a class`
    : Old extends Callable
      ? FunctionBreaks<Old, Extract<New, Callable>, W, At, Depth>
      : Old extends readonly (infer Item)[]
        ? ListBreaks<Old, Item, Extract<New, readonly unknown[]>, W, At, Depth>
        : Old extends Promise<infer Value>
          ? IsNever<Extract<New, Promise<unknown>>> extends true
            ? `${At} is no longer a promise`
            : Breaks<Value, Awaited<Extract<New, Promise<unknown>>>, W, At, Depth>
          : Old extends AsyncIterable<infer Item>
            ? [New] extends [AsyncIterable<infer NewItem>]
              ? Breaks<Item, NewItem, W, `${At}[]`, Depth>
              : `${At} is no longer iterable`
            : IsNever<Counterpart<Old, New>> extends true
              ? `${At} lost ${Old extends { type: infer Tag extends string } ? Tag : "object"}`
              : ObjectBreaks<Old, Counterpart<Old, New>, W, At, Depth>;

type FunctionBreaks<Old extends Callable, New extends Callable, W extends Way, At extends string, Depth extends 0[]> =
  IsNever<New> extends true
    ? `${At} is no longer a function`
    :
        | ParameterBreaks<Parameters<Old>, Parameters<New>, Reverse<W>, At, Depth>
        | Breaks<ReturnType<Old>, ReturnType<New>, W, `${At}()`, Depth>;

type ParameterBreaks<
  Old extends unknown[],
  New extends unknown[],
  W extends Way,
  At extends string,
  Depth extends 0[],
> =
  | {
      [Index in "0" | "1" | "2" | "3"]: Index extends keyof Old
        ? Index extends keyof New
          ? Breaks<Old[Index], New[Index], W, `${At}(${Index})`, Depth>
          : `${At}(${Index}) is removed`
        : [W, Index] extends ["in", RequiredKeys<New>]
          ? `${At}(${Index}) is now required`
          : never;
    }["0" | "1" | "2" | "3"]
  | (number extends Old["length"] ? Breaks<Old[number], New[number], W, `${At}(...)`, Depth> : never);

type ListBreaks<Old, Item, New extends readonly unknown[], W extends Way, At extends string, Depth extends 0[]> =
  IsNever<New> extends true
    ? `${At} is no longer a list`
    :
        | Breaks<Item, New[number], W, `${At}[]`, Depth>
        | ([W, Old extends unknown[] ? "mutable" : "readonly", New extends unknown[] ? "mutable" : "readonly"] extends
            | ["out", "mutable", "readonly"]
            | ["in", "readonly", "mutable"]
            ? `${At} differs in being readonly`
            : never);

type ObjectBreaks<Old, New, W extends Way, At extends string, Depth extends 0[]> =
  | {
      [Key in NamedKeys<Old>]: Key extends NamedKeys<New>
        ? Breaks<Old[Key], New[Key], W, `${At}.${Name<Key>}`, Depth>
        : `${At}.${Name<Key>} is removed`;
    }[NamedKeys<Old>]
  | (string extends keyof Old
      ? string extends keyof New
        ? Breaks<Old[string & keyof Old], New[string & keyof New], W, `${At}.*`, Depth>
        : `${At}.* is removed`
      : never)
  | (W extends "in" ? `${At}.${Name<Exclude<RequiredKeys<New>, keyof Old>>} is now required` : never);
