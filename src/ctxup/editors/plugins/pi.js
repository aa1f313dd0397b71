// How the session began, until its first prompt has brought the opening.
let source = "startup";

const inSession = (session_id, fields) => ({ session_id, ...fields });
const about = ({ cwd, sessionManager }) =>
  inSession(sessionManager.getSessionId(), { transcript_path: sessionManager.getSessionFile(), cwd });
const toolCall = (event, context) => ({ ...about(context), tool_name: event.toolName, tool_input: event.input });
// A custom message reaches the model, but is not stored as the user's words.
const message = (content) => ({ customType: "ctxup", content, display: false });
const on = (name, handler) => editor.on(name, safely(handler));

on("session_start", (_, { sessionManager }) => {
  source = sessionManager.getEntries().some((entry) => entry.type === "message") ? "resume" : "startup";
});
on("before_agent_start", async ({ prompt }, context) => {
  const opening = source && (await contextFor("start", { ...about(context), source }));
  source = "";
  const text = joined(opening, await contextFor("prompt", { ...about(context), prompt }));
  return text ? { message: message(text) } : undefined;
});
on("session_compact", async (_, context) => {
  const text = await contextFor("start", { ...about(context), source: "compact" });
  if (text) editor.sendMessage(message(text), { triggerTurn: false });
});
on("tool_call", async (event, context) => {
  const reason = await denialFor(toolCall(event, context));
  return reason ? { block: true, reason } : undefined;
});
on("tool_result", async (event, context) => {
  const text = event.isError ? "" : await contextFor("after-tool", toolCall(event, context));
  return text ? { content: [...event.content, { type: "text", text }] } : undefined;
});
