const { spawn } = await import("node:child_process");
const { homedir } = await import("node:os");

// Runs ctxup's hook for an event, with a payload like Claude Code's. Any failure gives an empty reply.
const ask = (event, payload) =>
  new Promise((resolve) => {
    const hook = hooks.find((each) => each.event === event);
    if (!hook || (hook.tools && !hook.tools.split("|").includes(payload.tool_name))) return resolve({});
    const input = JSON.stringify(payload);
    const [program, ...args] = hook.argv;
    // Not in the project, because Windows would prefer a program of that name in the current folder.
    const child = spawn(program, args, { cwd: homedir(), stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
    const timer = setTimeout(() => (child.kill("SIGKILL"), resolve({})), timeoutSeconds * 1000);
    let output = "";
    const finish = () => {
      clearTimeout(timer);
      try {
        resolve(JSON.parse(output).hookSpecificOutput ?? {});
      } catch {
        resolve({});
      }
    };
    child.on("error", finish).on("close", finish);
    child.stdout.on("data", (data) => (output += data));
    child.stdin.on("error", () => {}).end(input);
  }).catch(() => ({}));
const contextFor = async (event, payload) => (await ask(event, payload)).additionalContext ?? "";
const denialFor = async (payload) => (await ask("tool", payload)).permissionDecisionReason ?? "";
const joined = (...texts) => texts.filter(Boolean).join("\n\n");
// A handler that throws would stop the prompt or the tool, so a change in the editor's API must not make one throw.
const safely = (handler) => async (...args) => {
  try {
    return await handler(...args);
  } catch {
    return undefined;
  }
};
