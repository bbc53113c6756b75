// Runs the built CLI again and again in one process. Starting Node takes several times what a run does.
const [, , cli] = process.argv;
let count = 0;

process.on("message", async (args) => {
  process.argv = [process.execPath, cli, ...args];
  await import(`${cli}?${count++}`);
  const code = process.exitCode ?? 0;
  process.exitCode = undefined;
  // This goes the same way as the output, so it comes after all of it.
  for (const stream of [process.stdout, process.stderr]) stream.write(`\0${code}\0`);
});
process.on("disconnect", () => process.exit());
process.stdout.setMaxListeners(0);
process.stderr.setMaxListeners(0);
