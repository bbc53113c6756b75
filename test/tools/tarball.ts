import { gzipSync } from "node:zlib";
import { Header } from "tar";

/** A gzipped tar archive. An entry is its content, or header fields such as `{ type, linkpath }`. */
export function tarball(entries) {
  const blocks = Object.entries(entries).flatMap(([path, entry]) => {
    const isContent = typeof entry === "string" || Buffer.isBuffer(entry);
    const content = Buffer.from(isContent ? entry : "");
    const header = new Header({ path, mode: 0o644, size: content.length, type: "File", ...(!isContent && entry) });
    header.encode();
    return [header.block, content, Buffer.alloc(-content.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}
