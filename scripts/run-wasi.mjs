// Runs a wasm32-wasi program that sees the working directory: node --no-warnings run-wasi.mjs PROGRAM [ARGUMENTS]
import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";

const args = process.argv.slice(2);
const wasi = new WASI({ version: "preview1", args, env: process.env, preopens: { ".": "." }, returnOnExit: true });
const module = new WebAssembly.Module(readFileSync(args[0]));
try {
  process.exitCode = wasi.start(new WebAssembly.Instance(module, { wasi_snapshot_preview1: wasi.wasiImport }));
} catch (trap) {
  // C's `abort` is a trap here.
  console.error(String(trap));
  process.kill(process.pid, "SIGABRT");
}
