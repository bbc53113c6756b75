import { STATUS_CODES } from "node:http";
import { codeOf, LadingError } from "../base/errors.js";
import { listAt, textAt } from "../base/json.js";
import { shorten } from "../base/text.js";
import { type RequestOptions, type Response, request } from "../http/request.js";
import { answerChallenge, jsonIn } from "./challenge.js";
import { findLogin, type Login, type LoginOptions } from "./login.js";
import { isDockerHub, isSafeAddress, type OciReference } from "./reference.js";

const NOT_TLS = /^(EPROTO|ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG))$/;

/** A conversation with one repository of a registry. It signs in when it is asked to, and again when a token expires. */
export class Repository {
  /** `host/repository`. */
  readonly name: string;
  readonly #reference: OciReference;
  readonly #scope: string;
  readonly #options: LoginOptions;
  #base: URL;
  #login: Promise<Login | undefined> | undefined;
  #authorization: string | undefined;

  constructor(reference: OciReference, actions: "pull" | "pull,push", options: LoginOptions) {
    const { host, repository } = reference;
    this.name = `${host}/${repository}`;
    this.#reference = reference;
    this.#scope = `repository:${repository}:${actions}`;
    this.#options = options;
    this.#base = new URL(`https://${isDockerHub(host) ? "registry-1.docker.io" : host}/v2/${repository}/`);
  }

  /** `path` is below the repository, or an address that the registry gave. Any answer but a refused login is given. */
  async send(path: string, message: RequestOptions = {}): Promise<Response> {
    let response = await this.#exchange(path, message);
    // Only the registry may ask for a login: not the storage that it redirects to.
    if (response.status === 401 && new URL(response.url).origin === this.#base.origin) {
      this.#login ??= findLogin(this.#reference, this.#options);
      const challenge = response.headers["www-authenticate"] ?? "";
      this.#authorization = await answerChallenge(challenge, await this.#login, this.#scope, this.#options.signal);
      if (this.#authorization) response = await this.#exchange(path, message);
    }
    if (response.status !== 401 && response.status !== 403) return response;
    const { host } = this.#reference;
    const verb = this.#scope.endsWith("push") ? "push to" : "pull from";
    const cause = (await this.#login) ? `the login for ${host} was refused, or may not` : "a login is needed to";
    throw new LadingError("registry-denied", `${cause} ${verb} ${this.name}`, {
      hint: `Check the name. Log in with \`docker login ${host}\` or \`helm registry login ${host}\`; a controller needs a pull Secret.`,
    });
  }

  /** The error for an answer that was not the one hoped for. */
  refusal({ status, body }: Response, doing: string): LadingError {
    const reasons = listAt(jsonIn(body), "errors").map((error) => textAt(error, "message") ?? textAt(error, "code"));
    const answer = shorten(reasons.join("; "), 300) || (STATUS_CODES[status] ?? "");
    const code = status === 404 ? "not-found" : "registry-error";
    return new LadingError(code, `${this.name}: cannot ${doing}: the registry answered ${status} ${answer}`.trim());
  }

  async #exchange(path: string, message: RequestOptions): Promise<Response> {
    const base = this.#base;
    const url = URL.canParse(path, base.href) ? new URL(path, base) : undefined;
    if (!url || !isSafeAddress(url)) {
      throw new LadingError("registry-error", `${this.name}: the registry points to an address that is not https`);
    }
    const authorization = url.origin === base.origin ? this.#authorization : undefined;
    const headers = { ...message.headers, ...(authorization && { authorization }) };
    try {
      return await request(url.href, { ...message, headers, signal: this.#options.signal });
    } catch (error) {
      const plain = new URL(`http://${this.#reference.host}${base.pathname}`);
      const isPlain = error instanceof LadingError && NOT_TLS.test(codeOf(error.cause) ?? "");
      if (!isPlain || URL.canParse(path) || base.protocol === "http:") throw error;
      if (!isSafeAddress(plain)) {
        throw new LadingError("registry-error", `${base.host} does not speak TLS: plain HTTP is for loopback only`);
      }
      this.#base = plain;
      return this.#exchange(path, message);
    }
  }
}
