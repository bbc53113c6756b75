// Finds the digest of an image, and verifies its signature, each once in a pull.

import { cached } from "../../base/collections.js";
import { codeOf, LadingError } from "../../base/errors.js";
import type { Report } from "../../base/events.js";
import { canonicalJson } from "../../base/json.js";
import { isUnreachable } from "../../http/failures.js";
import { type ImageName, inMirror, parseImageName } from "../../manifest/image-name.js";
import { findManifest, platformDigest, Registries } from "../../oci/images.js";
import type { Repository } from "../../oci/repository.js";
import { assertSigned } from "../../oci/signatures.js";
import type { Trust } from "../../tools/cosign.js";

/** An image by its full name, and the mirror of the environment that uses it. */
export interface WantedImage {
  image: string;
  mirror: string | undefined;
}

export class ImageResolver {
  readonly #registries: Registries;
  readonly #answers = new Map<string, Promise<unknown>>();
  readonly #options: { signal: AbortSignal; report: Report };

  constructor(options: { signal: AbortSignal; report: Report }) {
    this.#registries = new Registries(options);
    this.#options = options;
  }

  /** What the image's tag stands for upstream, now. */
  currentDigest(image: string): Promise<string> {
    return this.digest({ image, mirror: undefined });
  }

  digest(wanted: WantedImage): Promise<string> {
    const { tag = "latest", digest } = nameOf(wanted);
    if (digest) return Promise.resolve(digest);
    return this.#ask(wanted, ["digest"], async (repository) => {
      const found = await findManifest(repository, tag);
      if (found) return found;
      throw new LadingError("unknown-image", `${repository.name} has no tag ${tag}`);
    });
  }

  platformDigest(wanted: WantedImage, digest: string, platform: string): Promise<string> {
    return this.#ask(wanted, [digest, platform], (repository) => platformDigest(repository, digest, platform));
  }

  assertSigned(wanted: WantedImage, digest: string, trust: Trust): Promise<void> {
    return this.#ask(wanted, [digest, trust], (repository) => assertSigned(repository, digest, trust, this.#options));
  }

  /** Asks upstream, or the mirror if upstream cannot be reached, as at a site without the internet. */
  async #ask<T>(wanted: WantedImage, subject: unknown[], question: (repository: Repository) => Promise<T>): Promise<T> {
    const ask = (name: ImageName) =>
      cached(this.#answers, canonicalJson([name, subject]), () => this.#registries.ask(name, question)) as Promise<T>;
    const name = nameOf(wanted);
    const mirrored = inMirror(name, wanted.mirror);
    try {
      return await ask(name);
    } catch (error) {
      if (!isUnreachable(error) || mirrored === name) throw error;
      const answer = await ask(mirrored).catch((second: unknown) => {
        throw codeOf(second) === "unverified" ? second : error;
      });
      const message = `${name.host} cannot be reached, so what the lock has of ${wanted.image} is from the mirror`;
      this.#options.report({ type: "warning", message });
      return answer;
    }
  }
}

const nameOf = ({ image }: WantedImage) => parseImageName(image) as ImageName;
