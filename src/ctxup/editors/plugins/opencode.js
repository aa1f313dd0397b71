const { client, directory } = editor;
const parents = new Map();
const opened = new Set();
// What a session must be told again after a compaction, until a message of the user's can carry it.
const afterCompaction = new Map();

const inSession = (session_id, fields) => ({ session_id, ...fields });
const about = async (id) => {
  if (!parents.has(id)) {
    const found = await safely(() => client.session.get({ path: { id } }))();
    parents.set(id, found?.data?.parentID);
  }
  const parent = parents.get(id);
  return parent ? inSession(parent, { agent_id: id, cwd: directory }) : inSession(id, { cwd: directory });
};
const opening = (session, source) => contextFor(session.agent_id ? "subagent" : "start", { ...session, source });
const toolCall = async ({ sessionID, tool }, args) => ({ ...(await about(sessionID)), tool_name: tool, tool_input: args });

return {
  "chat.message": safely(async ({ sessionID }, { message, parts }) => {
    const last = parts.at(-1);
    if (!last) return;
    const session = await about(sessionID);
    const texts = [afterCompaction.get(sessionID)];
    afterCompaction.delete(sessionID);
    if (!opened.has(sessionID)) {
      opened.add(sessionID);
      const earlier = await safely(() => client.session.messages({ path: { id: sessionID }, query: { limit: 1 } }))();
      texts.push(await opening(session, earlier?.data?.length ? "resume" : "startup"));
    }
    if (!session.agent_id) {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text);
      texts.push(await contextFor("prompt", { ...session, prompt: typed.join("\n") }));
    }
    const text = joined(...texts);
    // Parts are sorted by id. A synthetic one reaches the model, but is not shown as the user's words.
    if (text) parts.push({ id: `${last.id}x`, sessionID, messageID: message.id, type: "text", text, synthetic: true });
  }),
  "experimental.session.compacting": safely(async ({ sessionID }) => {
    afterCompaction.set(sessionID, await opening(await about(sessionID), "compact"));
  }),
  "experimental.chat.system.transform": safely(async ({ sessionID }, { system }) => {
    // Some models accept only one system message.
    if (afterCompaction.get(sessionID)) system.push(joined(system.pop(), afterCompaction.get(sessionID)));
  }),
  "tool.execute.before": async (input, output) => {
    const denial = await safely(async () => denialFor(await toolCall(input, output.args)))();
    if (denial) throw new Error(denial);
  },
  "tool.execute.after": safely(async (input, result) => {
    if (typeof result.output !== "string") return;
    const text = await contextFor("after-tool", await toolCall(input, input.args));
    if (text) result.output = joined(result.output, text);
  }),
};
