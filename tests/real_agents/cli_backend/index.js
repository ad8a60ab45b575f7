// Gives OpenClaw's CLI runtime a program to run in place of a vendor's, which would need an account.
import { fileURLToPath } from "node:url";

const program = fileURLToPath(new URL("program.py", import.meta.url));

export default {
  id: "scripted-cli",
  register(api) {
    api.registerCliBackend({
      id: "scripted-cli",
      config: { command: "python3", args: [program], input: "stdin", output: "json", sessionMode: "none" },
    });
  },
};
